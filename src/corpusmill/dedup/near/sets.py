"""Candidates' sets of shingles, and their exact Jaccard similarity.

A set is stored as a bitmap followed by its hashes in order. Each hash flips one bit, so two bitmaps differ in no more
bits than the sets do in members (Sandes, Teodoro and Melo's bitmap filter). That rules out most false candidates at a
small part of the cost, and never a true one.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text
from corpusmill.dedup.batches import batches
from corpusmill.dedup.names import read_names
from corpusmill.dedup.near.components import CANDIDATE
from corpusmill.dedup.near.shingles import shingles
from corpusmill.dedup.near.stage import Shingling
from corpusmill.dedup.numbering import Numbers
from corpusmill.dedup.sections import divide, write_sections
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.indices import running_offsets
from corpusmill.text.jit import inline, kernel


def gather_sets(job: Job[Shingling], out: Path) -> None:
    """A section for each group of candidates: their names, their stored sets (`words`) and those sets' sizes."""
    candidates, sections = np.fromfile(job.path("candidates"), CANDIDATE), None
    if len(candidates):
        rows, groups = candidates["row"], candidates["group"]
        wanted, places = np.unique(rows, return_inverse=True)
        sets = pa.concat_tables(_set_table(texts, job.settings) for texts in batches(read_text(job, wanted), places))
        names = next(read_names(job)).take(rows)
        table = pa.table([*sets, *names], [*sets.column_names, *names.column_names])
        sections = divide(table, groups, groups.max() + 1)
    write_sections(out / "sets.bin", sections or ())


def _set_table(texts: pa.Array, shingling: Shingling) -> pa.Table:
    words, lengths, sizes = shingle_sets(texts, shingling)
    ends = running_offsets(lengths) * words.itemsize
    stored = pa.Array.from_buffers(pa.large_binary(), len(sizes), [None, pa.py_buffer(ends), pa.py_buffer(words)])
    return pa.table({"words": stored, "size": sizes})


def shingle_sets(texts: pa.Array, shingling: Shingling) -> tuple[Hashes, Numbers, Numbers]:
    """The sets one after another, the words that each takes up, and how many hashes each has."""
    hashes, offsets = shingles(texts, shingling)
    for start, stop in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        hashes[start:stop].sort()  # NumPy sorts on SIMD lanes, several times faster than Numba.
    words = np.empty(len(hashes) + len(hashes) // 8 + len(texts), np.uint64)
    lengths, sizes = np.empty((2, len(texts)), np.int64)
    _pack(hashes, offsets, words, lengths, sizes)
    return words[: lengths.sum()], lengths, sizes


@inline
def _count_bits(word: np.uint64) -> int:
    """LLVM turns this into one instruction."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(word * np.uint64(0x0101010101010101) >> np.uint64(56))


@inline
def similarity_bound(a: Hashes, a_size: int, b: Hashes, b_size: int) -> float:
    """A number that the Jaccard similarity of two stored sets cannot exceed."""
    small, large = a[: len(a) - a_size], b[: len(b) - b_size]
    if len(small) > len(large):
        small, large = large, small
    differences = 0
    if len(small) == len(large):
        for i in range(len(small)):
            differences += _count_bits(small[i] ^ large[i])
    else:
        for i in range(len(small)):
            word = small[i]
            for folded in range(i, len(large), len(small)):
                word ^= large[folded]
            differences += _count_bits(word)
    differences = max(differences, abs(a_size - b_size))
    return (a_size + b_size - differences) / (a_size + b_size + differences)


@kernel
def jaccard(a: Hashes, a_size: int, b: Hashes, b_size: int) -> float:
    """Of two stored sets."""
    i, j, shared = np.uint64(len(a) - a_size), np.uint64(len(b) - b_size), 0
    while i < np.uint64(len(a)) and j < np.uint64(len(b)):
        x, y = a[i], b[j]
        shared += x == y
        i += np.uint64(x <= y)
        j += np.uint64(y <= x)
    return shared / max(a_size + b_size - shared, 1)


@kernel
def _pack(hashes: Hashes, offsets: Offsets, out: Hashes, lengths: Numbers, sizes: Numbers) -> None:
    at = 0
    for text in range(len(sizes)):
        ordered = hashes[offsets[text] : offsets[text + 1]]
        size = min(len(ordered), 1)
        for i in range(1, len(ordered)):
            if ordered[i] != ordered[size - 1]:
                ordered[size] = ordered[i]
                size += 1
        width = 1
        while 16 * width < size:  # Four to eight bits a hash. Powers of two let a bitmap fold onto a smaller one.
            width *= 2
        bitmap, members = out[at : at + width], out[at + width : at + width + size]
        for i in range(width):
            bitmap[i] = 0
        for i in range(size):
            members[i] = ordered[i]
            bitmap[ordered[i] >> np.uint64(6) & np.uint64(width - 1)] ^= np.uint64(1) << (ordered[i] & np.uint64(63))
        lengths[text], sizes[text] = width + size, size
        at += width + size
