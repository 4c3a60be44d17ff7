"""The train/validation split. It follows a hash of the text, so identical texts are always on the same side."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.hashing import content_hashes, draws

Draws = NDArray[np.float64]

_TINY_CORPUS = 40  # distinct texts, of which validation gets at least a tenth


def split_draws(texts: pa.Array) -> Draws:
    return draws(content_hashes(texts)[:, 0], "validation")


class Split:
    def __init__(self) -> None:
        self._lowest: Draws = np.empty(0)

    def see(self, shard: Draws) -> None:
        self._lowest = np.union1d(self._lowest, shard)[:_TINY_CORPUS]

    def cutoff(self, fraction: float) -> float:
        """Documents whose draw is at most this are for validation.

        It is `fraction`, unless a tiny corpus would get too few of them or keep nothing to train on.
        """
        texts = len(self._lowest)
        if texts < 2:
            return 0.0
        cutoff = max(fraction, float(self._lowest[max(texts // 10 - 1, 0)]))
        return min(cutoff, float(self._lowest[-2])) if texts < _TINY_CORPUS else cutoff
