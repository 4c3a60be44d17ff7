"""Words whose mere presence says something: stop words, and "lorem ipsum"."""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.jit import kernel
from corpusmill.text.units import Hashed, units

# Gopher's list, and FineWeb-2's for Mandarin with the Simplified forms that it lacks.
STOP_WORDS = ("the be to of and that have with", "的年在月是和日了於于為为有被人中他與与後后也而由")


def stop_words(hashed: Hashed) -> NDArray[np.int64]:
    """How many different stop words each text has, from whichever list gives more."""
    slots, bits, lists = _stop_word_table()
    present = np.zeros(len(hashed.offsets) - 1, np.uint64)
    _gather_bits(*hashed, slots, bits, present)
    return np.asarray(np.bitwise_count(present[:, None] & lists).max(axis=1), np.int64)


def lorem_ipsum(hashed: Hashed) -> NDArray[np.int64]:
    lorem, ipsum = _placeholder()
    found = np.flatnonzero(hashed.hashes[:-1] == lorem)
    found = found[hashed.hashes[found + 1] == ipsum]
    rows = np.searchsorted(hashed.offsets, found, "right") - 1
    return np.bincount(rows[found + 1 < hashed.offsets[rows + 1]], minlength=len(hashed.offsets) - 1)


@cache
def _placeholder() -> Hashes:
    return units(pa.array(["lorem ipsum"])).hashes


@cache
def _stop_word_table() -> tuple[Hashes, Hashes, Hashes]:
    """A table in which no two stop words share a slot, a bit for the word in each slot, and the bits of each list."""
    words, offsets = units(pa.array(STOP_WORDS))
    size = 64
    while len(np.unique(words % size)) < len(words):
        size *= 2
    slots, bits = np.zeros((2, size), np.uint64)
    own_bits = np.uint64(1) << np.arange(len(words), dtype=np.uint64)
    slots[words % size], bits[words % size] = words, own_bits
    return slots, bits, np.add.reduceat(own_bits, offsets[:-1])


@kernel
def _gather_bits(hashes: Hashes, offsets: Offsets, slots: Hashes, bits: Hashes, present: Hashes) -> None:
    mask = np.uint64(len(slots) - 1)
    for text in range(len(present)):
        found = np.uint64(0)
        for word in hashes[offsets[text] : offsets[text + 1]]:
            found |= bits[word & mask] * np.uint64(slots[word & mask] == word)
        present[text] = found
