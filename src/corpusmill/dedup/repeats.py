"""Finding equal keys across the corpus, one hash partition at a time. All three stages stand on this.

A key is a row with the fields `high`, `low` and `row`. It stands for a document, a passage or a band of a signature.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.contract.verdicts import read_kept
from corpusmill.dedup.bloom import BloomFilter
from corpusmill.dedup.rows import ROW_BITS, Numbers, Rows, read_range
from corpusmill.dedup.splits import part_range
from corpusmill.text.buffers import Hashes
from corpusmill.text.hashing import mix
from corpusmill.text.jit import inline, kernel

_PREFIX_SHIFT = 48


def write_keys(folder: Path, keys: Rows) -> None:
    """Grouped by prefix, so that a partition is one slice of the file. Equal keys keep their order."""
    order = np.argsort((keys["high"] >> np.uint64(_PREFIX_SHIFT)).astype(np.uint16), kind="stable")
    keys.take(order).tofile(folder / "keys.bin")


class Partition:
    """A job's share of the keys of the reference and of all kept documents. Equal keys are in the corpus's order."""

    def __init__(self, job: Job[Any], dtype: np.dtype[Any]) -> None:
        reference = job.paths("against_keys")
        self.corpus_start = len(reference) << ROW_BITS
        shards = [read_range(p, dtype, "high", _PREFIX_SHIFT, part_range(job)) for p in reference + job.paths("keys")]
        for shard, verdicts in enumerate(job.paths("verdicts"), start=len(reference)):
            shards[shard] = shards[shard].compress(read_kept(verdicts)[shards[shard]["row"]])
        # As bytes, because NumPy joins structured arrays a field at a time.
        self.keys = np.concatenate([keys.view(np.uint8) for keys in shards]).view(dtype)
        self._ends = np.cumsum([len(keys) for keys in shards])

    def documents(self, positions: Numbers) -> Numbers:
        """The number of the document that each key comes from."""
        shards = np.searchsorted(self._ends, positions, side="right")
        return shards << ROW_BITS | self.keys["row"][positions]

    def repeats(self, false_positive_rate: float, *, chained: bool = False) -> tuple[Numbers, Numbers, Counter[str]]:
        """The positions of the keys that came before, where each came first (`chained`: last), and what it took."""
        high, low = self.keys["high"], self.keys["low"]
        bloom = BloomFilter(len(high), false_positive_rate)
        hits = bloom.add(high, low)
        later, earlier = confirm(high, low, hits, chained=chained)
        false_hits = int(hits.sum()) - len(later)
        counts = Counter(keys=len(high), false_hits=false_hits, bloom_bits=bloom.bits, bloom_bits_set=bloom.bits_set)
        counts["distinct_keys"] = len(high) - len(later)
        return later, earlier, counts


def confirm(high: Hashes, low: Hashes, hits: Mask, *, chained: bool = False) -> tuple[Numbers, Numbers]:
    """Compare in full the keys that equal a hit. Every repeat must be a hit; a false hit costs only time."""
    count = int(hits.sum())
    table = np.full(1 << (3 * count).bit_length(), -1, np.int32)
    later, earlier = np.empty((2, count), np.int64)
    found = _confirm(high, low, hits, chained, table, later, earlier)
    return later[:found], earlier[:found]


@inline
def _slot(table: Rows, high: Hashes, low: Hashes, i: int) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = mix(high[i] ^ np.uint64(low[i])) & mask
    while table[slot] >= 0 and (high[table[slot]] != high[i] or low[table[slot]] != low[i]):
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def _confirm(
    high: Hashes, low: Hashes, hits: Mask, chained: bool, table: Rows, later: Numbers, earlier: Numbers
) -> int:
    for i in range(len(high)):
        if hits[i]:
            table[_slot(table, high, low, i)] = i
    found = 0
    for i in range(len(high)):
        slot = _slot(table, high, low, i)
        seen = table[slot]
        if 0 <= seen < i:
            later[found], earlier[found] = i, seen
            found += 1
        if seen > i or (chained and seen >= 0):  # A slot starts at its key's last copy, so `seen > i` is the first.
            table[slot] = i
    return found
