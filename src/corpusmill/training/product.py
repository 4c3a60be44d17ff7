"""The `train` step: train, measure, and write a model folder that stands on its own."""

import json
import math
import shutil
from dataclasses import asdict
from pathlib import Path

from corpusmill.contract.reporting import write_report
from corpusmill.contract.stage import Job
from corpusmill.store.blob import digest_of
from corpusmill.training.checkpoint import Checkpoint
from corpusmill.training.data import Tokens
from corpusmill.training.evaluation import Unigram, bits_per_byte, mean_loss
from corpusmill.training.sampling import Sampler
from corpusmill.training.stage import Plan
from corpusmill.training.trainer import Trainer

_FEWEST_UNIGRAM_TOKENS, _MOST_UNIGRAM_TOKENS = 50_000, 50_000_000


def train_and_save(job: Job[Plan], out: Path) -> dict[str, int]:
    plan = job.settings
    assert job.checkpoints, "the step is resumable"
    vocabulary_size = json.loads(job.path("vocabulary.json").read_bytes())["size"]
    trainer = Trainer(plan, vocabulary_size, Tokens.of(job, "train"), Tokens.of(job, "val"))
    data_version = digest_of({name: blob.digest for name, (blob,) in job.inputs.items()})
    progress = trainer.run(Checkpoint(job.checkpoints / "checkpoint.safetensors", data_version, asdict(plan)))
    model, tokens_seen = trainer.model, progress.step * trainer.step_tokens
    model.save(out, {"data_version": data_version, "step": progress.step, "tokens_seen": tokens_seen})
    for name in ("tokenizer.json", "vocabulary.json"):
        shutil.copyfile(job.path(name), out / name)

    # The baseline gets as many tokens as the model, or a short run on a large corpus could never beat it.
    counted = min(max(tokens_seen, _FEWEST_UNIGRAM_TOKENS), _MOST_UNIGRAM_TOKENS)
    unigram = Unigram(trainer.train.spread(counted, trainer.context, trainer.pass_rows), vocabulary_size)
    held_out = list(trainer.validation_batches(plan.validation_tokens))
    seen = list(trainer.seen_batches(plan.validation_tokens // 4 + 1))
    loss, baseline, seen_loss = mean_loss(model, held_out), unigram.mean_loss(held_out), mean_loss(model, seen)
    seen_over_unigram = seen_loss / unigram.mean_loss(seen)
    measurements = {
        "first_loss_over_ln_vocabulary": progress.first_loss / math.log(vocabulary_size),
        "bits_per_byte_over_unigram": loss / baseline,
        # On a few validation documents unlike the rest, even an untrained model can beat the training frequencies.
        "training_loss_over_unigram": seen_over_unigram,
        # Each side is relative to its own baseline, so that a few hard validation documents do not look like a gap.
        "validation_gap": loss / baseline - seen_over_unigram,
    }
    (out / "measurements.json").write_text(json.dumps(measurements))

    parameters = sum(weight.numel() for weight in model.parameters())
    bits, baseline_bits = bits_per_byte(loss, trainer.validation), bits_per_byte(baseline, trainer.validation)
    tokens, training_curve, validation_curve = zip(*progress.curve, strict=True)
    report = {
        "summary": [
            f"Trained {parameters:,} parameters on {tokens_seen:,} tokens.",
            f"Validation loss {loss:.3f}, or {bits:.3f} bits per byte; a unigram model needs {baseline_bits:.3f}.",
        ],
        "validation_loss": loss,
        "training_loss": seen_loss,
        "bits_per_byte": bits,
        "unigram_bits_per_byte": baseline_bits,
        "sample": Sampler(model, out / "tokenizer.json", out / "vocabulary.json").sample(seed=plan.seed),
        "charts": [
            {
                "title": "Loss during training",
                "x_label": "tokens seen",
                "y_label": "nats per token",
                "kind": "line",
                "x": tokens,
                "series": {"training": training_curve, "validation sample": validation_curve},
                "marks": {},
            }
        ],
    }
    write_report(out, report)
    return {"parameters": parameters, "steps": progress.step, "tokens_seen": tokens_seen}
