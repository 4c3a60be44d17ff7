"""Repetition within each text: of whole lines and paragraphs, and of runs of units.

A run can occur twice only if the shorter runs at its two ends do. So each length looks only at the places that the
last one left, and nine lengths cost little more than the first.
"""

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.tables import Mask
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.hashing import MULTIPLIER
from corpusmill.text.jit import inline, kernel
from corpusmill.text.units import Hashed, Positions

TOP_NGRAMS = (2, 3, 4)
DUPLICATE_NGRAMS = (5, 6, 7, 8, 9, 10)

Indices = NDArray[np.uint32]

_TOP_COLUMNS = len(TOP_NGRAMS)
_ONCE = np.uint32(0xFFFFFFFF)


def is_repeat(keys: Hashes, offsets: Offsets) -> Mask:
    """Whether each key occurs earlier in its own text."""
    repeats = np.zeros(len(keys), np.bool_)
    _mark_repeats(np.ascontiguousarray(keys), offsets, repeats)
    return repeats


def repeated_bytes(units: Hashed, starts: Positions, ends: Positions, units_per_word: NDArray[np.float64]) -> Offsets:
    """For each text, a column for each length in words.

    For `TOP_NGRAMS` it has the bytes that the most frequent run covers, if that occurs twice. For `DUPLICATE_NGRAMS`
    it has the bytes of the units in runs that repeat an earlier one, with none counted twice.
    """
    lengths = np.rint(np.outer(units_per_word, TOP_NGRAMS + DUPLICATE_NGRAMS)).astype(np.int64)
    found = np.zeros_like(lengths)
    _measure_runs(units.hashes, units.offsets, starts, ends, lengths, found)
    return found


@inline
def _slot_bits(count: int) -> int:
    """A table at most a quarter full, since each collision is a mispredicted branch."""
    bits = 4
    while 1 << bits < 4 * count:
        bits += 1
    return bits


@inline
def _find_firsts(keys: Hashes, count: int, table: Indices, firsts: Indices) -> None:
    """For each of the first `count` keys, the index at which it first occurs."""
    bits = _slot_bits(count)
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    for empty in range(1 << bits):
        table[np.uint64(empty)] = _ONCE
    for i in range(np.uint64(count)):
        key = keys[i]
        slot = key * MULTIPLIER >> shift
        # Taking an empty slot before looking at it sends new and known keys down the same branch.
        first = min(table[slot], np.uint32(i))
        while keys[first] != key:
            slot = slot + np.uint64(1) & mask
            first = min(table[slot], np.uint32(i))
        table[slot] = firsts[i] = first


@inline
def _longest(offsets: Offsets) -> int:
    longest = 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    return longest


@kernel
def _mark_repeats(keys: Hashes, offsets: Offsets, repeats: Mask) -> None:
    room = _longest(offsets)
    table, firsts = np.empty(1 << _slot_bits(room), np.uint32), np.empty(room, np.uint32)
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        _find_firsts(keys[start:stop], stop - start, table, firsts)
        for i in range(stop - start):
            repeats[start + i] = firsts[i] != i


@kernel
def _measure_runs(
    hashes: Hashes, offsets: Offsets, starts: Positions, ends: Positions, lengths: Offsets, found: Offsets
) -> None:
    room = _longest(offsets) + 1
    table, keys = np.empty(1 << _slot_bits(room), np.uint32), np.empty(room, np.uint64)
    places, firsts, tallies = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, np.uint32)
    for text in range(len(offsets) - 1):
        low, high = offsets[text], offsets[text + 1]
        own_starts, own_ends = starts[low:high], ends[low:high]
        count = _shortest_runs(hashes[low:high], lengths[text, 0], keys, places)
        for column in range(lengths.shape[1]):
            length = lengths[text, column]
            if column:
                count = _lengthen(count, length - lengths[text, column - 1], keys, places, firsts)
            if count == 0:
                break
            _find_firsts(keys, count, table, firsts)
            count, top = _keep_repeated(count, places, firsts, tallies)
            if column < _TOP_COLUMNS:
                found[text, column] = _top_bytes(count, top, length, places, firsts, own_starts, own_ends)
            else:
                found[text, column] = _duplicate_bytes(count, length, places, firsts, tallies, own_starts, own_ends)


# From here on, the first `count` entries describe the runs still in question, in order: `places` has the unit at which
# each starts, and runs are equal where their `keys`, and then their `firsts`, are.


@inline
def _shortest_runs(units: Hashes, length: int, keys: Hashes, places: Indices) -> int:
    count = max(len(units) - length + 1, 0)
    for i in range(np.uint64(count)):
        keys[i], places[i] = units[i], i
    for step in range(1, length):
        for i in range(np.uint64(count)):
            keys[i] = keys[i] * MULTIPLIER + units[i + np.uint64(step)]
    return count


@inline
def _lengthen(count: int, step: int, keys: Hashes, places: Indices, firsts: Indices) -> int:
    """A run that is `step` units longer is known by the runs at its two ends, and needs all those between."""
    kept = np.uint64(0)
    for i in range(np.uint64(max(count - step, 0))):
        place, last = places[i], i + np.uint64(step)
        keys[kept], places[kept] = np.uint64(firsts[i]) << np.uint64(32) | np.uint64(firsts[last]), place
        kept += np.uint64(places[last] - place == last - i)
    return int(np.int64(kept))


@inline
def _keep_repeated(count: int, places: Indices, firsts: Indices, tallies: Indices) -> tuple[int, int]:
    """Returns how many runs are left, and the `firsts` of the most frequent one: the earliest, if several tie."""
    for i in range(np.uint64(count)):
        tallies[i] = 0
        tallies[firsts[i]] += 1
    kept, top, most = np.uint64(0), np.uint32(0), np.uint32(1)
    for i in range(np.uint64(count)):
        first = firsts[i]
        places[kept], firsts[kept] = places[i], first
        kept += np.uint64(tallies[first] > 1)
        if tallies[first] > most:
            top, most = first, tallies[first]
    return int(np.int64(kept)), int(np.int64(top))


@inline
def _top_bytes(
    count: int, top: int, length: int, places: Indices, firsts: Indices, starts: Positions, ends: Positions
) -> int:
    total = reached = 0
    for i in range(np.uint64(count)):
        if firsts[i] == top:
            end = ends[places[i] + length - 1]
            total, reached = total + end - max(starts[places[i]], reached), end
    return total


@inline
def _duplicate_bytes(
    count: int, length: int, places: Indices, firsts: Indices, tallies: Indices, starts: Positions, ends: Positions
) -> int:
    total = reached = 0
    for i in range(np.uint64(count)):
        if places[i] < reached:
            continue
        if tallies[firsts[i]]:
            tallies[firsts[i]] = 0  # marks the run as seen
        else:
            reached = places[i] + length
            for unit in range(places[i], reached):
                total += ends[unit] - starts[unit]
    return total
