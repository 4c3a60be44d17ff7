"""Windows of a packed token stream."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.stage import Job

Windows = NDArray[np.int64]


@dataclass(frozen=True)
class Tokens:
    path: Path
    dtype: str
    end_id: int
    count: int
    text_bytes: int

    @classmethod
    def of(cls, job: Job[Any], split: str) -> Self:
        vocabulary = json.loads(job.path("vocabulary.json").read_bytes())
        totals = json.loads(job.path("splits.json").read_bytes())[split]
        path = job.path(f"{split}.bin")
        return cls(path, vocabulary["dtype"], vocabulary["end_id"], totals["tokens"], totals["text_bytes"])

    def windows(self, starts: Iterable[int], length: int) -> Windows:
        """`length` tokens from each start, after the token before them. The stream follows an end token."""
        width = np.dtype(self.dtype).itemsize
        # Reads, since the pages of a memory map would count as this process's memory.
        with self.path.open("rb", buffering=0) as file:
            rows = [
                os.pread(file.fileno(), (length + 1) * width, (start - 1) * width)
                if start
                else np.array(self.end_id, self.dtype).tobytes() + os.pread(file.fileno(), length * width, 0)
                for start in starts
            ]
        return np.frombuffer(b"".join(rows), self.dtype).reshape(-1, length + 1).astype(np.int64)

    def spread(self, limit: int, length: int, rows: int) -> Iterator[Windows]:
        """Batches that predict every token once, or about `limit` of them from all over the stream."""
        whole, rest = divmod(self.count, length)
        taken = min(whole, math.ceil(limit / length))
        starts = [number * whole // taken * length for number in range(taken)]
        for first in range(0, taken, rows):
            yield self.windows(starts[first : first + rows], length)
        if rest and taken == whole:
            yield self.windows([whole * length], rest)


class Schedule:
    """Where each training window starts. It follows from the seed, so the step alone is the position in the data."""

    def __init__(self, tokens: int, length: int, windows: int, seed: int) -> None:
        self.tokens, self.length, self.windows, self.seed = tokens, length, windows, seed
        self.per_epoch = tokens // length
        self._epoch: tuple[int, NDArray[np.int64]] | None = None

    def starts(self, first: int, count: int) -> list[int]:
        places = (divmod(window, self.per_epoch) for window in range(first, first + count))
        return [int(self._order(epoch)[index]) for epoch, index in places]

    def _order(self, epoch: int) -> NDArray[np.int64]:
        if self._epoch is None or self._epoch[0] != epoch:
            random = np.random.default_rng([self.seed, epoch])
            needed = min(self.per_epoch, self.windows - epoch * self.per_epoch)
            # Each epoch cuts the stream at other places, so no window comes twice.
            starts = random.choice(self.per_epoch, needed, replace=False) * self.length + random.integers(self.length)
            self._epoch = epoch, np.minimum(starts, self.tokens - self.length)
        return self._epoch[1]
