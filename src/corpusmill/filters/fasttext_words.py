"""A fastText classifier of whole words, read straight from Arrow's buffers.

The library spends microseconds on each text before it looks at a word, which for sentences is most of the time. Models
with character n-grams, quantised rows or another loss than softmax stay with the library.
"""

from typing import Any

import fasttext
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Bytes, Hashes, Offsets, utf8, word
from corpusmill.text.hashing import MULTIPLIER, mix
from corpusmill.text.jit import inline, kernel

_SPACES = np.uint64(sum(1 << byte for byte in b" \n\r\t\v\f\0"))
_END = np.uint64(int.from_bytes(b"</s>", "little"))
_LABEL = np.uint64(int.from_bytes(b"__label_", "little"))


def reads_whole_words(native: Any) -> bool:
    options = native.f.getArgs()
    return not native.is_quantized() and not options.maxn and options.loss == fasttext.FastText.loss_name.softmax


class Words:
    def __init__(self, native: Any) -> None:
        self._native = native
        vocabulary = [one.encode(errors="surrogateescape") for one in native.get_words(False, "surrogateescape")]
        self._table = np.zeros((2 << len(vocabulary).bit_length(), 2), np.uint64)
        _fill(self._table, *utf8(pa.array(vocabulary, pa.large_binary()).view(pa.large_string())))
        self._size = len(vocabulary)

    def probabilities(self, texts: pa.Array) -> NDArray[np.float64]:
        """A row for each text and a column for each label, as the library gives them."""
        options, inputs = self._native.f.getArgs(), np.asarray(self._native.f.getInputMatrix())
        longest = options.wordNgrams if options.bucket else 1
        hidden = _means(*utf8(texts), self._table, inputs, self._size, longest, np.uint64(options.bucket))
        logits = np.einsum("td,ld->tl", hidden, self._native.get_output_matrix())
        weights = np.exp(logits - logits.max(axis=1, keepdims=True, initial=-np.inf))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True) + 1e-5)


@inline
def _hashed(short: np.uint32, long: np.uint64, byte: np.uint8) -> tuple[np.uint32, np.uint64]:
    """fastText's FNV-1a, which reads bytes as signed; and a hash that is long enough to stand for the word."""
    return np.uint32((short ^ np.uint32(np.int8(byte))) * np.uint32(16777619)), (long + np.uint64(byte)) * MULTIPLIER


@inline
def _slot(table: Hashes, long: np.uint64) -> np.uint64:
    """The word's own, or the free one where it belongs. A slot holds the hash, and the word's row plus one."""
    mask = np.uint64(len(table) - 1)
    slot = mix(long) & mask
    while table[slot, 1] and table[slot, 0] != long:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _fill(table: Hashes, data: Bytes, offsets: Offsets) -> None:
    for row in range(len(offsets) - 1):
        short, long = np.uint32(0), np.uint64(1)
        for at in range(offsets[row], offsets[row + 1]):
            short, long = _hashed(short, long, data[at])
        slot = _slot(table, long)
        table[slot, 0], table[slot, 1] = long, row + 1


@inline
def _gap(data: Bytes, at: int, end: int) -> int:
    """The length of the separator at this place, if any. The end marker is one, since a text must not end early."""
    byte = data[np.uint64(at)]
    if byte <= 0x20:
        return 1 if _SPACES >> np.uint64(byte) & np.uint64(1) else 0
    return 4 if byte == 0x3C and end - at >= 4 and word(data, at, 4) == _END else 0


@kernel
def _means(
    data: Bytes,
    offsets: Offsets,
    table: Hashes,
    inputs: NDArray[np.float32],
    size: int,
    longest: int,
    buckets: np.uint64,
) -> NDArray[np.float64]:
    """Each text's mean of the rows of its known words, its end marker and its runs of up to `longest` words."""
    means = np.zeros((len(offsets) - 1, inputs.shape[1]))
    runs = np.zeros(longest, np.uint64)
    for text in range(len(means)):
        at, end, words, rows = offsets[text], offsets[text + 1], 0, 0
        while at <= end:
            short, long, start = np.uint32(2166136261), np.uint64(1), at
            if at == end:
                for shift in range(0, 32, 8):
                    short, long = _hashed(short, long, np.uint8(_END >> np.uint64(shift)))
                at += 1
            elif _gap(data, at, end):
                at += _gap(data, at, end)
                continue
            else:
                while at < end and not _gap(data, at, end):
                    short, long = _hashed(short, long, data[np.uint64(at)])
                    at += 1
                if at - start > 8 and word(data, start, 8) == _LABEL and data[start + 8] == 0x5F:
                    continue
            own = np.uint64(np.int64(np.int32(short)))
            for length in range(min(words, longest - 1), -1, -1):
                runs[length] = runs[length - 1] * np.uint64(116049371) + own if length else own
                row = size + np.int64(runs[length] % buckets) if length else np.int64(table[_slot(table, long), 1]) - 1
                if row >= 0:
                    rows += 1
                    for dimension in range(inputs.shape[1]):
                        means[text, dimension] += inputs[row, dimension]
            words += 1
        for dimension in range(inputs.shape[1]):
            means[text, dimension] /= max(rows, 1)
    return means
