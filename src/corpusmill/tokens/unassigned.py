"""Finding code points that Python's Unicode leaves unassigned.

Encoders that were built with later versions of Unicode disagree on which of them are letters, and so on the ids.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from corpusmill.text.buffers import Bytes, Offsets, Utf8, decode
from corpusmill.text.jit import kernel

_END_OF_SCRIPTS = 0x40000
_EMOJI = slice(0x1F000, 0x1FB00)  # New ones are common on the web, and are never letters.
_STRIDE = 32


def has_unassigned(texts: Utf8) -> NDArray[np.bool_]:
    found = np.zeros(len(texts.offsets) - 1, np.bool_)
    _find(texts.data, texts.offsets, _unassigned(), found)
    return found


@cache
def _unassigned() -> NDArray[np.bool_]:
    table = np.zeros(0x110000, np.bool_)
    table[:_END_OF_SCRIPTS] = [
        unicodedata.category(character) == "Cn" for character in map(chr, range(_END_OF_SCRIPTS))
    ]
    table[_EMOJI] = False
    return table


@kernel
def _find(data: Bytes, offsets: Offsets, unassigned: NDArray[np.bool_], found: NDArray[np.bool_]) -> None:
    at = 0
    while at < len(data):
        end = min(at + _STRIDE, len(data))
        if end - at == _STRIDE:
            bits = np.uint8(0)
            for i in range(_STRIDE):
                bits |= data[np.uint64(at + i)]
            if bits < 0x80:
                at = end
        while at < end:
            point, size = decode(data, at)
            if unassigned[np.uint64(point)]:
                found[np.searchsorted(offsets, at, "right") - 1] = True
            at += size
