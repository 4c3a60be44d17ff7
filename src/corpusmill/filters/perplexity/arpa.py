"""Writing an n-gram model as ARPA text, which every toolkit reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.filters.perplexity.kneser_ney import Floats, Grams, Ints
from corpusmill.text.buffers import Bytes, Offsets, utf8
from corpusmill.text.jit import kernel

_BATCH = 1 << 16
_DECIMALS = 6
_ROOM_FOR_NUMBERS = 32  # bytes on a line besides its words
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def write_arpa(path: Path, vocabulary: pa.Array, orders: Sequence[Grams]) -> None:
    spellings, offsets = utf8(vocabulary)
    lengths = np.diff(offsets)
    with path.open("wb") as file:
        sizes = "".join(f"ngram {n}={len(grams.words)}\n" for n, grams in enumerate(orders, start=1))
        file.write(f"\\data\\\n{sizes}".encode())
        for n, grams in enumerate(orders, start=1):
            file.write(f"\n\\{n}-grams:\n".encode())
            for first in range(0, len(grams.words), _BATCH):
                rows = slice(first, first + _BATCH)
                words, probabilities, backoffs = grams.words[rows], grams.log_probabilities, grams.log_backoffs
                out = np.empty(lengths[words].sum() + _ROOM_FOR_NUMBERS * len(words), np.uint8)
                size = _format(words, probabilities[rows], backoffs[rows], n < len(orders), spellings, offsets, out)
                file.write(out[:size].data)
        file.write(b"\n\\end\\\n")


@kernel
def _format(
    words: Ints,
    probabilities: Floats,
    backoffs: Floats,
    backs_off: bool,
    spellings: Bytes,
    offsets: Offsets,
    out: Bytes,
) -> int:
    at = 0
    for row in range(len(words)):
        at = _format_logarithm(probabilities[row], out, at)
        for column in range(words.shape[1]):
            out[at] = _SPACE if column else _TAB
            at += 1
            word = words[row, column]
            for i in range(offsets[word], offsets[word + 1]):
                out[at] = spellings[i]
                at += 1
        if backs_off:
            out[at] = _TAB
            at = _format_logarithm(backoffs[row], out, at + 1)
        out[at] = _NEWLINE
        at += 1
    return at


@kernel
def _format_logarithm(value: float, out: Bytes, at: int) -> int:
    """For a value from -99 to 0."""
    digits = int(0.5 - value * 10.0**_DECIMALS)
    if digits <= 0:
        out[at] = _ZERO
        return at + 1
    point = at + (3 if digits >= 10 * 10**_DECIMALS else 2)
    out[at], out[point] = _MINUS, _POINT
    for i in range(point + _DECIMALS, at, -1):
        if i != point:
            out[i] = _ZERO + digits % 10
            digits //= 10
    return point + _DECIMALS + 1
