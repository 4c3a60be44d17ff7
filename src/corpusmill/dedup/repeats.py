"""Finding the equal keys of a hash partition. All three stages stand on this."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.dedup.bloom import BloomFilter
from corpusmill.dedup.keys import rows_of
from corpusmill.dedup.names import NAMES
from corpusmill.dedup.numbering import Numbers
from corpusmill.dedup.sections import read_sections
from corpusmill.dedup.splits import Layout
from corpusmill.text.buffers import Hashes
from corpusmill.text.hashing import mix
from corpusmill.text.jit import inline, kernel

Slots = NDArray[np.int32]


class Partition:
    """A job's share of the keys of the reference and of all kept documents, in the corpus's order."""

    def __init__(self, job: Job[Any]) -> None:
        self._job, self.layout = job, Layout.of(job)
        self.keys = read_sections(job.inputs["keys"], self.layout.number)
        self.documents: Numbers = np.asarray(self.keys["document"])

    def repeats(self, false_positive_rate: float, *, chained: bool = False) -> tuple[Numbers, Numbers, Counter[str]]:
        """The positions of the keys that came before, where each came first (`chained`: last), and what it took."""
        high, low = np.asarray(self.keys["high"]), np.asarray(self.keys["low"])
        bloom = BloomFilter(len(high), false_positive_rate)
        hits = bloom.add(high, low)
        later, earlier = confirm(high, low, hits, chained=chained)
        false_hits = int(hits.sum()) - len(later)
        counts = Counter(keys=len(high), false_hits=false_hits, bloom_bits=bloom.bits, bloom_bits_set=bloom.bits_set)
        counts["distinct_keys"] = len(high) - len(later)
        return later, earlier, counts

    def in_corpus(self, positions: Numbers) -> Mask:
        return self.documents[positions] >= self.layout.corpus_start

    def names(self, positions: Numbers) -> pa.Table:
        """Of the documents that these keys come from."""
        names = read_sections(self._job.inputs["names"], self.layout.number)
        return rows_of(names, self.documents[positions]).select(NAMES.names)


def confirm(high: Hashes, low: Hashes, hits: Mask, *, chained: bool = False) -> tuple[Numbers, Numbers]:
    """Compare in full the keys that equal a hit. Every repeat must be a hit; a false hit costs only time."""
    count = int(hits.sum())
    table = np.full(1 << (3 * count).bit_length(), -1, np.int32)
    later, earlier = np.empty((2, count), np.int64)
    found = _confirm(high, low, hits, chained, table, later, earlier)
    return later[:found], earlier[:found]


@inline
def _slot(table: Slots, high: Hashes, low: Hashes, i: int) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = mix(high[i] ^ np.uint64(low[i])) & mask
    while table[slot] >= 0 and (high[table[slot]] != high[i] or low[table[slot]] != low[i]):
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def _confirm(
    high: Hashes, low: Hashes, hits: Mask, chained: bool, table: Slots, later: Numbers, earlier: Numbers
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
