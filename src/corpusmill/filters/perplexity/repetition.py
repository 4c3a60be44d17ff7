"""Finding repetition in prepared text, which an n-gram model would take for excellent prose."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Bytes, Offsets, strings, utf8
from corpusmill.text.jit import kernel

_RECENT_BITS = 10  # A pair is remembered for about this power of two of other pairs.
_LONGEST_LOOP = 16  # words
_SPACE = 0x20


class Repetition(NamedTuple):
    without_loops: pa.Array
    words: Offsets
    fresh: Offsets
    """The words that end a pair which the text has not used lately."""
    looped: Offsets
    """The words that were taken out: the third round or so onwards of anything said again and again, like `-----`."""


def find_repetition(prepared: pa.Array) -> Repetition:
    data, offsets = utf8(prepared)
    data = data.copy()
    return Repetition(strings(data, offsets), *_blank_loops(data, offsets))


@kernel
def _blank_loops(data: Bytes, offsets: Offsets) -> Offsets:
    counts = np.zeros((3, len(offsets) - 1), np.int64)
    recent, last_used = np.zeros(1 << _RECENT_BITS, np.uint64), np.zeros(1 << _RECENT_BITS, np.int64)
    multiplier, zero = np.uint64(0x9E3779B97F4A7C15), np.uint64(0)
    for text in range(len(offsets) - 1):
        source = data[offsets[text] : offsets[text + 1]]
        word = previous = zero
        words = fresh = looped = streak = start = 0
        for at in range(len(source) + 1):
            byte = source[at] if at < len(source) else np.uint8(_SPACE)
            if byte > _SPACE or not (byte == _SPACE or 0x09 <= byte <= 0x0D):  # KenLM's white space
                word = (word ^ np.uint64(byte | 0x100)) * multiplier
                continue
            if at > start:
                pair = (previous * multiplier + (word ^ word >> np.uint64(32))) * multiplier
                slot, entry = pair >> np.uint64(64 - _RECENT_BITS), pair + np.uint64(text)
                repeated, distance = np.int64(recent[slot] == entry), words - last_used[slot]
                streak = (streak + 1) * (repeated & (distance <= _LONGEST_LOOP))
                if streak > max(distance, 0) + 1:
                    looped += 1
                    for i in range(start, at):
                        source[i] = _SPACE
                recent[slot], last_used[slot] = entry, words
                words, fresh, previous, word = words + 1, fresh + 1 - repeated, word, zero
            start = at + 1
        counts[0, text], counts[1, text], counts[2, text] = words, fresh, looped
    return counts
