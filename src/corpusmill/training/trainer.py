"""The training loop."""

import logging
import math
import os
import time
from collections.abc import Iterator
from statistics import fmean

import torch

from corpusmill.errors import InputError
from corpusmill.training.checkpoint import Checkpoint, Progress
from corpusmill.training.data import Schedule, Tokens, Windows
from corpusmill.training.evaluation import mean_loss
from corpusmill.training.model import GPT, Shape
from corpusmill.training.stage import Plan

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60
_CURVE_POINTS = 20
_WARM_UP, _DECAY = 0.05, 0.4  # shares of the steps
_WIDE = 256  # Narrower models gain nothing from bfloat16 and little from threads, so they keep the same bits.
_PASS_TOKENS = {"cpu": 2048, "cuda": 16_384}  # A larger batch adds up its gradient over passes, to bound memory.


class Trainer:
    def __init__(self, plan: Plan, vocabulary_size: int, train: Tokens, validation: Tokens) -> None:
        if train.count < 2 or not validation.count:
            raise InputError("train: it needs two different documents at least, to train on one and validate on one.")
        if plan.device == "cuda" and not torch.cuda.is_available():
            raise InputError("train.device: it is `cuda`, and PyTorch finds no CUDA device.")
        self.plan, self.train, self.validation = plan, train, validation
        self.context = min(plan.context, train.count)
        self.step_tokens = self.context * plan.batch_size
        self.steps = math.ceil(plan.budget(train.count, vocabulary_size) / self.step_tokens)
        self.schedule = Schedule(train.count, self.context, self.steps * plan.batch_size, plan.seed)
        workers = int(os.environ.get("CORPUSMILL_WORKERS", 1))
        torch.set_num_threads(plan.threads or (workers if plan.width >= _WIDE else 1))
        shape = Shape(vocabulary_size, plan.layers, plan.width, plan.heads, plan.kv_heads, self.context, train.end_id)
        self.device = "cuda" if plan.device != "cpu" and torch.cuda.is_available() else "cpu"
        self.model = GPT(shape, plan.seed).to(self.device)
        self.pass_rows = max(_PASS_TOKENS[self.device] // self.context, 1)
        gains = plan.width >= _WIDE and _has_bfloat16(self.device)
        self.is_bfloat16 = gains if plan.precision == "auto" else plan.precision == "bfloat16"
        groups = [
            {"params": [p for p in self.model.parameters() if p.ndim == 2], "weight_decay": plan.weight_decay},
            {"params": [p for p in self.model.parameters() if p.ndim != 2], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, plan.learning_rate, betas=(0.9, 0.99), fused=True)

    def run(self, checkpoint: Checkpoint) -> Progress:
        progress = checkpoint.restore(self.model, self.optimizer)
        log.info(
            "Training %s parameters on %s tokens (%.3g epochs) on the %s in %s%s",
            f"{sum(p.numel() for p in self.model.parameters()):,}",
            f"{self.steps * self.step_tokens:,}",
            self.steps * self.step_tokens / self.train.count,
            "GPU" if self.device == "cuda" else "CPU",
            "bfloat16" if self.is_bfloat16 else "float32",
            f", resuming after step {progress.step:,}" if progress.step else "",
        )
        # The curve's validation sample is small enough to cost a few percent of the run.
        watched = min(self.plan.validation_tokens, self.steps * self.step_tokens // (10 * _CURVE_POINTS))
        watched_batches = list(self.validation_batches(max(watched, 1)))
        first_step = progress.step
        started = saved = time.monotonic()
        while progress.step < self.steps:
            loss = self.step(progress.step)
            if not math.isfinite(loss):
                raise InputError(f"train: the loss is {loss} at step {progress.step:,}. Lower `train.learning_rate`.")
            progress.first_loss = progress.first_loss if progress.step else loss
            progress.step += 1
            progress.losses_since_point.append(loss)
            status = ""
            if progress.step * _CURVE_POINTS // self.steps > (progress.step - 1) * _CURVE_POINTS // self.steps:
                loss, validation_loss = fmean(progress.losses_since_point), mean_loss(self.model, watched_batches)
                progress.curve.append((progress.step * self.step_tokens, loss, validation_loss))
                progress.losses_since_point.clear()
                status = f"loss {loss:.3f}, validation {validation_loss:.3f}"
            if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoint.save(self.model, self.optimizer, progress)
                saved, status = time.monotonic(), f"{status or f'loss {loss:.3f}'}, checkpoint saved"
            if status:
                pace = (time.monotonic() - started) / (progress.step - first_step)
                left = f"{self.step_tokens / pace:,.0f} tokens/s, {(self.steps - progress.step) * pace:,.0f} s left"
                log.info("step %s of %s: %s (%s)", f"{progress.step:,}", f"{self.steps:,}", status, left)
        return progress

    def step(self, number: int) -> float:
        """The rate warms up, holds, and decays to nothing, all in straight lines."""
        scale = min((number + 1) / (_WARM_UP * self.steps), 1, (self.steps - number) / (_DECAY * self.steps))
        for group in self.optimizer.param_groups:
            group["lr"] = self.plan.learning_rate * scale
        rows = self.plan.batch_size
        windows = self.train.windows(self.schedule.starts(number * rows, rows), self.context)
        total = torch.zeros((), device=self.device)
        for part in torch.split(torch.from_numpy(windows).to(self.device), self.pass_rows):
            with torch.autocast(self.device, torch.bfloat16, enabled=self.is_bfloat16):
                loss = self.model.loss(part) * (len(part) / rows)
            loss.backward()  # type: ignore[no-untyped-call]
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total.item()

    def validation_batches(self, limit: int) -> Iterator[Windows]:
        return self.validation.spread(limit, self.context, self.pass_rows)

    def seen_batches(self, limit: int) -> Iterator[Windows]:
        """About `limit` of the tokens that the model trains on, from its first epoch so that none comes twice."""
        windows = min(self.schedule.windows, self.schedule.per_epoch, math.ceil(limit / self.context))
        for first in range(0, windows, self.pass_rows):
            yield self.train.windows(self.schedule.starts(first, min(self.pass_rows, windows - first)), self.context)


def _has_bfloat16(device: str) -> bool:
    """Emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
