"""A Bloom filter over 128-bit keys that sizes itself."""

import math

import numpy as np

from corpusmill.contract.tables import Mask
from corpusmill.text.buffers import Hashes
from corpusmill.text.hashing import mix
from corpusmill.text.jit import kernel


class BloomFilter:
    def __init__(self, items: int, false_positive_rate: float) -> None:
        bits_per_item = -math.log(false_positive_rate) / math.log(2) ** 2
        self.hashes = max(round(math.log(2) * bits_per_item), 1)
        self._words = np.zeros(max(math.ceil(items * bits_per_item / 64), 1), np.uint64)

    @property
    def bits(self) -> int:
        return 64 * len(self._words)

    @property
    def bits_set(self) -> int:
        return int(np.bitwise_count(self._words).sum())

    def add(self, high: Hashes, low: Hashes) -> Mask:
        """Add keys in order. True marks one that may have been added before; False is certain."""
        hits = np.empty(len(high), np.bool_)
        _add(self._words, self.hashes, high, low, hits)
        return hits


@kernel
def _add(words: Hashes, hashes: int, high: Hashes, low: Hashes, hits: Mask) -> None:
    one, half, size = np.uint64(1), np.uint64(32), np.uint64(len(words))
    for i in range(len(high)):
        state, step, missing = high[i], mix(np.uint64(low[i])) | one, np.uint64(0)
        for _ in range(hashes):
            # Plain double hashing cannot go below about items / bits², so each probe is mixed.
            state += step
            probe = mix(state)
            word, bit = (probe >> half) * size >> half, one << (probe & np.uint64(63))
            missing |= bit & ~words[word]
            words[word] |= bit
        hits[i] = missing == 0
