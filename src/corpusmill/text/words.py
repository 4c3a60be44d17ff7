"""Hashing the words of prepared text, such as `spaced_units` gives: whatever stands between ASCII white space."""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Bytes, Hashes, Offsets, utf8
from corpusmill.text.hashing import MULTIPLIER, mix_all
from corpusmill.text.jit import kernel
from corpusmill.text.units import Hashed

_WORD_BYTES = np.array([0 if bytes([byte]).isspace() else 2**64 - 1 for byte in range(256)], np.uint64)


def hashed_words(texts: pa.Array) -> tuple[Hashed, Offsets]:
    """Each text's words, hashed to 64 bits, and where each word ends in `utf8(texts).data`."""
    data, offsets = utf8(texts)
    room = len(data) // 2 + len(offsets) + 1  # Only a text's last word can take up less than two bytes.
    hashes, ends, bounds = np.empty(room, np.uint64), np.empty(room, np.int64), np.zeros_like(offsets)
    _hash_words(data, offsets, hashes, ends, bounds)
    count = bounds[-1]
    mix_all(hashes[:count])
    return Hashed(hashes[:count], bounds), ends[:count]


@kernel
def _hash_words(data: Bytes, offsets: Offsets, hashes: Hashes, ends: Offsets, bounds: Offsets) -> None:
    # Word ends are unpredictable, so the loop always stores the running hash and moves on only when a word ended.
    count, one = np.uint64(0), np.uint64(1)
    for text in range(len(offsets) - 1):
        running = inside = np.uint64(0)
        for at in range(offsets[text], offsets[text + 1]):
            byte = np.uint64(data[np.uint64(at)])
            joins = _WORD_BYTES[byte]
            hashes[count], ends[count] = running, at
            count += inside & ~joins & one
            running, inside = (running ^ byte + one) * MULTIPLIER & joins, joins
        hashes[count], ends[count] = running, offsets[text + 1]
        count += inside & one
        bounds[text + 1] = count
