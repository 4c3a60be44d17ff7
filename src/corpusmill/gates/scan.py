"""The one pass over the text: it counts characters, estimates repetition, and finds where a pattern is worth trying."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.gates.aggregates import COUNT_BITS
from corpusmill.text.buffers import Bytes, Offsets, Utf8, decode
from corpusmill.text.characters import ALONE, JOINING, POINT, SYMBOL, character_table
from corpusmill.text.hashing import MULTIPLIER
from corpusmill.text.jit import kernel

Words = NDArray[np.uint32]
Triggers = tuple[tuple[str, str], ...]
"""Up to 16 pairs: the characters that may come first ("" for any), and those that may follow one of them."""

BLANK, LETTER, IDEOGRAPH, PUNCTUATION, ORNAMENT = KINDS = range(5)
_ORNAMENTS = "!#$%&*?@~"
_RADICALS = slice(0x2E80, 0x2FE0)  # Unicode calls them symbols; text from PDFs has them in place of characters.
_BOX_DRAWING = slice(0x2500, 0x2580)


class Scan(NamedTuple):
    kinds: Offsets
    """For each text, how many characters of each kind it has."""
    novelty: NDArray[np.float64]
    """For each text, the share of its 32-byte windows that are distinct."""
    characters: pa.Array
    """For each text, its characters and their counts, packed as `aggregates.character_counts` reads them."""
    places: Offsets
    """The byte, counted across all the texts, of the second character of each trigger."""
    triggers: Words
    """For each place, a bit for each trigger that fired."""


def scan(text: Utf8, triggers: Triggers) -> Scan:
    data, offsets = text
    count, room = len(offsets) - 1, len(data) + 1  # Pages that are never written cost no memory.
    kinds, novelty = np.zeros((count, len(KINDS)), np.int64), np.ones(count)
    packed, ends = np.empty(room, np.uint32), np.zeros_like(offsets)
    places, fired = np.empty(room, np.int64), np.empty(room, np.uint32)
    found = _scan(data, offsets, _trigger_table(triggers), _kind_table(), kinds, novelty, packed, ends, places, fired)
    buffers = [None, pa.py_buffer(ends * packed.itemsize), pa.py_buffer(packed[: ends[-1]])]
    return Scan(kinds, novelty, pa.Array.from_buffers(pa.large_binary(), count, buffers), places[:found], fired[:found])


@cache
def _trigger_table(triggers: Triggers) -> Words:
    table = np.zeros(0x110000, np.uint32)
    for bit, (firsts, seconds) in enumerate(triggers):
        table[list(map(ord, firsts)) or slice(None)] |= np.uint32(1 << 16 + bit)
        table[list(map(ord, seconds))] |= np.uint32(1 << bit)
    return table


@cache
def _kind_table() -> Bytes:
    """Ornaments are the symbols that prose, code and formulas are not mainly made of."""
    table = character_table()
    kinds = np.zeros(len(table), np.uint8)
    kinds[table & JOINING != 0], kinds[table & ALONE != 0] = LETTER, IDEOGRAPH
    symbols = np.flatnonzero(table & SYMBOL)
    kinds[symbols] = [
        ORNAMENT if character in _ORNAMENTS or unicodedata.category(character) == "So" else PUNCTUATION
        for character in map(chr, (table[symbols] & POINT).tolist())
    ]
    kinds[_RADICALS], kinds[_BOX_DRAWING] = IDEOGRAPH, PUNCTUATION
    return kinds


@kernel
def _scan(
    data: Bytes,
    offsets: Offsets,
    triggers: Words,
    kind_of: Bytes,
    kinds: Offsets,
    novelty: NDArray[np.float64],
    packed: Words,
    ends: Offsets,
    places: Offsets,
    fired: Words,
) -> int:
    counts, present = np.zeros(len(triggers), np.uint32), np.empty(len(triggers) + 1, np.uint32)
    present[:0x80] = np.arange(0x80)
    seen = np.empty(len(data) + 0x100, np.uint8)
    found = size = 0
    for text in range(len(offsets) - 1):
        at, stop = offsets[text], offsets[text + 1]
        bits = 8
        while 2 << bits <= stop - at:
            bits += 1
        cells, shift = seen[: 1 << bits], np.uint64(64 - bits)
        cells[:] = 0
        window, distinct, awaited = np.uint64(0), np.uint64(0x80), triggers[0x0A] >> 16
        while at < stop:
            point, length = decode(data, at)
            index = np.uint64(point)
            if length == 1:
                window <<= np.uint64(2)
            else:
                window <<= np.uint64(2 * length)
                present[distinct] = point
                distinct += np.uint64(counts[index] == 0)
            counts[index] += 1
            window += index * MULTIPLIER  # What came over 32 bytes ago has been shifted out.
            cells[window >> shift] = 1
            trigger = triggers[index]
            if trigger & awaited:
                places[found], fired[found] = at, trigger & awaited
                found += 1
            awaited = trigger >> 16
            at += length

        total = 0
        for point in present[:distinct]:
            left = int(np.int64(counts[point]))
            counts[point] = 0
            kinds[text, kind_of[point]] += left
            total += left
            while left:
                part = min(left, (1 << COUNT_BITS) - 1)
                packed[size] = point << COUNT_BITS | part
                size, left = size + 1, left - part
        ends[text + 1] = size
        filled = 0
        for i in range(len(cells)):
            filled += cells[i]
        if total and filled < len(cells):  # Linear counting: the cells left empty say how many windows differ.
            novelty[text] = min(-len(cells) * np.log(1 - filled / len(cells)) / total, 1)
    return found
