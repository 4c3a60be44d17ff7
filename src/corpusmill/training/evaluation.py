"""Losses on held-out text, in nats per token, and the unigram baseline that a model has to beat."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from corpusmill.training.data import Tokens, Windows
from corpusmill.training.model import GPT


@torch.no_grad()
def mean_loss(model: GPT, batches: Iterable[Windows]) -> float:
    total, tokens = 0.0, 0
    for batch in batches:
        total += model.loss(torch.from_numpy(batch).to(model.device)).item() * batch[:, 1:].size
        tokens += batch[:, 1:].size
    return total / tokens


def bits_per_byte(loss: float, tokens: Tokens) -> float:
    """End tokens cost bits and bring no bytes."""
    return loss / math.log(2) * tokens.count / max(tokens.text_bytes, 1)


class Unigram:
    """Token frequencies, with one added to every count."""

    def __init__(self, batches: Iterable[Windows], vocabulary_size: int) -> None:
        counts = np.ones(vocabulary_size, np.int64)
        for batch in batches:
            np.add.at(counts, batch[:, 1:].ravel(), 1)
        self._losses = -np.log(counts / counts.sum())

    def mean_loss(self, batches: Sequence[Windows]) -> float:
        return float(np.concatenate([self._losses[batch[:, 1:]].ravel() for batch in batches]).mean())
