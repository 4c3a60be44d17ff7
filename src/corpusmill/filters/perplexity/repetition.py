"""Finding repetition in prepared text, which an n-gram model would take for excellent prose."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Bytes, Hashes, Offsets, strings, utf8
from corpusmill.text.jit import kernel
from corpusmill.text.words import hashed_words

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
    (data, offsets), (words, ends) = utf8(prepared), hashed_words(prepared)
    data = data.copy()
    fresh, looped = _blank_loops(*words, ends, data)
    return Repetition(strings(data, offsets), np.diff(words.offsets), fresh, looped)


@kernel
def _blank_loops(words: Hashes, offsets: Offsets, ends: Offsets, data: Bytes) -> Offsets:
    """Overwrites loops with spaces. Returns two rows: each text's fresh words, and its looped ones."""
    counts = np.zeros((2, len(offsets) - 1), np.int64)
    recent, last_used = np.zeros(1 << _RECENT_BITS, np.uint64), np.full(1 << _RECENT_BITS, -1, np.int64)
    for text in range(len(offsets) - 1):
        previous, first, fresh, streak = np.uint64(0), offsets[text], 0, 0
        for i in range(first, offsets[text + 1]):
            pair = previous * np.uint64(3) + words[i]
            slot = pair >> np.uint64(64 - _RECENT_BITS)
            repeated, distance = (recent[slot] == pair) & (last_used[slot] >= first), i - last_used[slot]
            fresh += not repeated
            streak = (streak + 1) * (repeated & (distance <= _LONGEST_LOOP))
            if streak > distance + 1:
                counts[1, text] += 1
                for at in range(ends[i - 1], ends[i]):
                    data[at] = _SPACE
            recent[slot], last_used[slot], previous = pair, i, words[i]
        counts[0, text] = fresh
    return counts
