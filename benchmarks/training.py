"""Training speed beside a `transformers` Llama of the same shape, with the same optimizer, batch and precision."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from benchmarks.harness import cpu_seconds, print_table
from corpusmill.training.data import Tokens
from corpusmill.training.stage import TrainSettings
from corpusmill.training.trainer import Trainer

CASES = [  # preset, vocabulary, precision, steps
    ("tiny", 1_000, "float32", 10),
    ("tiny", 50_257, "float32", 1),
    ("small", 14_000, "float32", 1),
    ("small", 14_000, "bfloat16", 1),
]
BATCH_SIZE = 8


def compare(preset, vocabulary, precision, steps, folder):
    """The ids are random, since the work does not depend on them."""
    np.random.default_rng(0).integers(vocabulary, size=100_000, dtype="uint16").tofile(folder / "train.bin")
    tokens = Tokens(folder / "train.bin", "uint16", 0, 100_000, 100_000)
    plan = TrainSettings(preset=preset, batch_size=BATCH_SIZE, precision=precision, threads=1, device="cpu").plan
    trainer = Trainer(plan, vocabulary, tokens, tokens)
    trainer.model.save(folder, {})
    llama = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="sdpa").train()
    optimizer = torch.optim.AdamW(llama.parameters(), plan.learning_rate, fused=True)
    batch = torch.from_numpy(tokens.windows(trainer.schedule.starts(0, BATCH_SIZE), plan.context - 1))

    def llama_step():
        with torch.autocast("cpu", torch.bfloat16, enabled=trainer.is_bfloat16):
            loss = llama(batch, labels=batch, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(llama.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    ours = steps * trainer.step_tokens / cpu_seconds(lambda: [trainer.step(number) for number in range(steps)])
    theirs = steps * trainer.step_tokens / cpu_seconds(lambda: [llama_step() for _ in range(steps)])
    return [f"{plan.layers} x {plan.width}", f"{vocabulary:,}", precision, ours, theirs, ours / theirs]


def main():
    rows = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(*case, Path(folder)))
    header = ["model", "vocabulary", "precision", "corpusmill", "transformers", "ratio"]
    print_table("Training, tokens per CPU-second", header, rows)


if __name__ == "__main__":
    main()
