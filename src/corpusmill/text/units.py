"""The text kernel: texts to hashed units, and units to hashed n-grams.

A unit is a lower-cased run of letters, marks and digits, or one character of a script written without spaces.
So five units are five words in English and five characters in Chinese.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Bytes, Hashes, Offsets, decode, encode, strings, utf8
from corpusmill.text.characters import ALONE, JOINING, POINT, SYMBOL, CharacterTable, character_table, simplifying_table
from corpusmill.text.hashing import MULTIPLIER, mix, mix_all
from corpusmill.text.jit import kernel

Positions = NDArray[np.int32]


class Hashed(NamedTuple):
    """The hashes of text `i` are `hashes[offsets[i]:offsets[i + 1]]`."""

    hashes: Hashes
    offsets: Offsets


def units(texts: pa.Array) -> Hashed:
    """Each text's units, hashed to 64 bits."""
    return _scan(texts, locate=False)[0]


def located_units(texts: pa.Array) -> tuple[Hashed, Positions, Positions]:
    """As `units`, with the bytes at which each unit starts and ends within its text."""
    return _scan(texts, locate=True)


def ngrams(hashed: Hashed, n: int) -> Hashed:
    """A hash for each run of `n` units. A text with fewer units has none."""
    offsets = np.zeros_like(hashed.offsets)
    np.cumsum(np.maximum(np.diff(hashed.offsets) - (n - 1), 0), out=offsets[1:])
    grams = np.empty(offsets[-1], np.uint64)
    _roll(hashed.hashes, hashed.offsets, n, grams, offsets)
    return Hashed(grams, offsets)


def spaced_units(texts: pa.Array, *, symbols: bool = False, simplified: bool = False) -> pa.Array:
    """Each text's units on one line, joined by spaces, for libraries that split on spaces.

    With `symbols`, each punctuation mark or symbol is a word too. With `simplified`, Traditional Chinese characters
    become Simplified ones, so that a model of one script does not take the other for junk.
    """
    data, offsets = utf8(texts)
    out, ends = np.empty(2 * len(data) + 4, np.uint8), np.zeros_like(offsets)
    table = simplifying_table() if simplified else character_table()
    _spell(data, offsets, table, ALONE | SYMBOL if symbols else ALONE, out, ends)
    return strings(out[: ends[-1]], ends)


def _scan(texts: pa.Array, *, locate: bool) -> tuple[Hashed, Positions, Positions]:
    data, offsets = utf8(texts)
    room = len(data) // 2 + len(offsets) + 1  # Only a text's last unit can take up less than two bytes.
    hashes, bounds = np.empty(room, np.uint64), np.zeros_like(offsets)
    starts, ends = np.empty((2, room if locate else 0), np.int32)
    _hash_units(data, offsets, character_table(), hashes, bounds, starts, ends)
    count = bounds[-1]
    mix_all(hashes[:count])
    return Hashed(hashes[:count], bounds), starts[:count], ends[:count]


@kernel
def _hash_units(
    data: Bytes,
    offsets: Offsets,
    table: CharacterTable,
    out: Hashes,
    bounds: Offsets,
    starts: Positions,
    ends: Positions,
) -> None:
    # Word ends are unpredictable, so the loop always stores the running hash and moves on only when a unit ended.
    locate, zero, one = len(starts) > 0, np.uint64(0), np.uint64(1)
    count = zero
    for text in range(len(offsets) - 1):
        first, stop = offsets[text], offsets[text + 1]
        at = start = first
        running, inside = zero, zero
        while at < stop:
            point, size = decode(data, at)
            entry = np.uint64(table[np.uint64(point)])
            joins = np.uint64(entry & np.uint64(JOINING) != zero)
            out[count] = running
            if locate:
                starts[count], ends[count] = start - first, at - first
                start = start if inside else at
            count += inside & (joins ^ one)
            running = (running ^ entry) * MULTIPLIER & (zero - joins)
            inside = joins
            if entry & np.uint64(ALONE):
                out[count] = entry * MULTIPLIER
                if locate:
                    starts[count], ends[count] = at - first, at + size - first
                count += one
            at += size
        out[count] = running
        if locate:
            starts[count], ends[count] = start - first, stop - first
        count += inside
        bounds[text + 1] = count


@kernel
def _roll(hashes: Hashes, offsets: Offsets, n: int, out: Hashes, out_offsets: Offsets) -> None:
    leaving = np.uint64(1)
    for _ in range(n - 1):
        leaving *= MULTIPLIER
    for text in range(len(offsets) - 1):
        source, grams = hashes[offsets[text] : offsets[text + 1]], out[out_offsets[text] : out_offsets[text + 1]]
        running = np.uint64(0)
        for i in range(min(n - 1, len(source))):
            running = running * MULTIPLIER + source[i]
        entering = source[n - 1 :]
        for i in range(len(grams)):
            running = running * MULTIPLIER + entering[i]
            grams[i] = mix(running)
            running -= source[i] * leaving


@kernel
def _spell(data: Bytes, offsets: Offsets, table: CharacterTable, alone: int, out: Bytes, ends: Offsets) -> None:
    size = 0
    for text in range(len(offsets) - 1):
        at, stop, first, inside = offsets[text], offsets[text + 1], size, 0
        while at < stop:
            point, length = decode(data, at)
            at += length
            entry = int(table[np.uint64(point)])
            joins = int(entry & JOINING != 0)
            if entry & alone:
                out[size] = 0x20
                size = encode(entry & POINT, out, size + inside)
                out[size] = 0x20
                size += 1
            elif point < 0x80 or not joins:
                out[np.uint64(size)] = entry & 0x7F if joins else 0x20
                size += joins | inside
            else:
                size = encode(entry & POINT, out, size)
            inside = joins
        size -= size > first and not inside
        ends[text + 1] = size
