"""Figures about a whole corpus: character entropy, compression ratio and duplicate rate."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.jit import kernel

COUNT_BITS = 11
"""A document's character counts are 32-bit words: the code point above, and this many bits of count below."""

_COMPRESSED_BYTES = 16_384
_EXACT_HASHES = 4_000_000

Counts = NDArray[np.int64]


def character_counts(packed: pa.Array, rows: Counts) -> tuple[Counts, Counts]:
    """The code points in some documents, and how often each occurs."""
    _, ends, words = packed.buffers()
    counts = np.zeros(0x110000, np.int64)
    ends = np.frombuffer(ends, np.int64, len(packed) + 1, packed.offset * 8)
    highest = _add_counts(np.frombuffer(words, np.uint32), ends, rows, counts)
    points = np.flatnonzero(counts[: highest + 1])
    return points, counts[points]


@kernel
def _add_counts(words: NDArray[np.uint32], ends: Counts, rows: Counts, counts: Counts) -> int:
    highest = 0
    for row in rows:
        for word in words[ends[row] // 4 : ends[row + 1] // 4]:
            point = int(np.int64(word)) >> COUNT_BITS
            counts[np.uint64(point)] += np.int64(word) & (1 << COUNT_BITS) - 1
            highest = max(highest, point)
    return highest


def entropy(counts: Counts) -> tuple[float, float]:
    """Bits per character, and their share of the most that an alphabet of this size could carry."""
    shares = counts / counts.sum()
    bits = float((shares * np.log2(1 / shares)).sum())
    return bits, bits / float(np.log2(max(len(counts), 2)))


def compressed_sizes(texts: pa.Array, records: Counts) -> tuple[Counts, Counts]:
    """Each document's bytes before and after zstd, or zeros where it is not in the sample.

    The sample goes by record number, so it holds the same documents before and after cleaning.
    """
    before, after = np.zeros((2, len(texts)), np.int64)
    codec = pa.Codec("zstd", compression_level=1)
    for row in np.flatnonzero((records <= 16) | (records % 37 == 0)).tolist():
        if start := texts[row].as_buffer()[:_COMPRESSED_BYTES]:
            before[row], after[row] = start.size, codec.compress(start).size
    return before, after


def sampled_hashes(hashes: NDArray[np.uint64], documents: int) -> NDArray[np.bool_]:
    """Which hashes to compare. A large corpus is sampled by hash, which keeps all copies of a text together."""
    return np.asarray(hashes % np.uint64(documents // _EXACT_HASHES + 1) == 0)


def duplicate_rate(hashes: Iterable[NDArray[np.uint64]]) -> float | None:
    """The share of documents that repeat an earlier one."""
    ordered = np.sort(np.concatenate([np.empty(0, np.uint64), *hashes]))
    return float((ordered[1:] == ordered[:-1]).sum() / len(ordered)) if len(ordered) else None
