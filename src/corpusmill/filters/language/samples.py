"""What the model reads of a text: slices spread evenly through it, in lower case if it is written in capitals."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.text.buffers import Bytes, Offsets, decode, strings, utf8
from corpusmill.text.characters import ALONE, JOINING, POINT, CharacterTable, character_table
from corpusmill.text.jit import inline, kernel

Counts = NDArray[np.int64]

_LONGEST_WORD = 12  # bytes that the edge of a slice moves to reach the end of a word


class Letters(NamedTuple):
    """How many bytes of each text are letters of each kind."""

    total: Counts
    latin: Counts
    capital: Counts
    han: Counts
    kana_or_hangul: Counts


class Samples(NamedTuple):
    texts: pa.Array
    letters: Letters


def spread(texts: pa.Array, count: int, width: int) -> pa.Array:
    """`count` slices of about `width` bytes from each text, in order. Those of a short text are the whole of it."""
    data, offsets = utf8(texts)
    room = np.minimum(np.diff(offsets), count * (width + _LONGEST_WORD + 4)).sum() + count * len(texts)
    out, ends = np.empty(room, np.uint8), np.zeros(count * len(texts) + 1, np.int64)
    _copy_slices(data, offsets, count, width, out, ends)
    return strings(out[: ends[-1]], ends)


def joined(slices: pa.Array, count: int) -> pa.Array:
    """Each text's slices as one text."""
    data, offsets = utf8(slices)
    return strings(data, offsets[::count].copy())


def prepare(texts: pa.Array) -> Samples:
    """Models see few capitals in training, so lid.176 takes English in capitals for Chinese or Japanese."""
    counts = np.zeros((len(Letters._fields), len(texts)), np.int64)
    _count_letters(*utf8(texts), character_table(), counts)
    letters = Letters(*counts)
    shouting = pa.array(3 * letters.capital > letters.total)
    return Samples(pc.replace_with_mask(texts, shouting, pc.utf8_lower(texts.filter(shouting))), letters)


@inline
def _word_edge(text: Bytes, at: int) -> int:
    """The next place, from `at` on, that is between characters and, if one is near, between words."""
    for edge in range(at, min(at + _LONGEST_WORD, len(text))):
        if edge == 0 or text[edge] <= 0x20:
            return edge
    while at < len(text) and text[at] & 0xC0 == 0x80:
        at += 1
    return at


@kernel
def _copy_slices(data: Bytes, offsets: Offsets, count: int, width: int, out: Bytes, ends: Offsets) -> None:
    size = 0
    for row in range(len(offsets) - 1):
        text, previous = data[offsets[row] : offsets[row + 1]], 0
        for number in range(count):
            start, stop = len(text) * number // count, len(text) * (number + 1) // count
            margin = max(stop - start - width, 0) // 2
            start = max(_word_edge(text, start + margin), previous)
            stop = max(_word_edge(text, stop - margin), start)
            if start > previous:
                out[size] = 0x20
                size += 1
            for at in range(start, stop):
                out[size] = text[at]
                size += 1
            ends[row * count + number + 1], previous = size, stop


@kernel
def _count_letters(data: Bytes, offsets: Offsets, table: CharacterTable, counts: Counts) -> None:
    for row in range(len(offsets) - 1):
        at, total, latin, capital, han, phonetic = offsets[row], 0, 0, 0, 0, 0
        while at < offsets[row + 1]:
            point, size = decode(data, at)
            at += size
            if point < 0x80:
                letter = (point | 0x20 >= 0x61) & (point | 0x20 <= 0x7A)
                total, latin = total + letter, latin + letter
                capital += (point >= 0x41) & (point <= 0x5A)
            elif table[point] & (JOINING | ALONE):
                total += size
                if point < 0x370 or 0x1E00 <= point <= 0x1EFF:
                    latin += size
                if 0x3400 <= point <= 0x9FFF or 0xF900 <= point <= 0xFAFF or point >= 0x20000:
                    han += size
                elif 0x3041 <= point <= 0x30FF or 0xAC00 <= point <= 0xD7A3 or 0xFF66 <= point <= 0xFF9F:
                    phonetic += size
                elif table[point] & POINT != point:
                    capital += size
        counts[0, row], counts[1, row], counts[2, row] = total, latin, capital
        counts[3, row], counts[4, row] = han, phonetic
