"""Arrow string arrays as the NumPy buffers that kernels read, and back."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.jit import inline

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]
Hashes = NDArray[np.uint64]


class Utf8(NamedTuple):
    """Text `i` is `data[offsets[i]:offsets[i + 1]]`, and `offsets[0]` is 0."""

    data: Bytes
    offsets: Offsets


def utf8(texts: pa.Array | pa.ChunkedArray) -> Utf8:
    """View valid UTF-8 strings as buffers, without copying the text. A null reads as empty."""
    if texts.type != pa.large_string():  # Even an idle cast costs more than the rest of this function.
        texts = texts.cast(pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    if texts.null_count:
        texts = texts.fill_null("")
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.zeros(1, np.int64)
    if len(texts):
        offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, texts.offset * 8)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    data.flags.writeable = False  # Numba would compile a second copy of each kernel for writable buffers.
    return Utf8(data, offsets - offsets[0])


def strings(data: Bytes, offsets: Offsets) -> pa.Array:
    """Wrap buffers of valid UTF-8 as an Arrow array, without copying."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


@inline
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at byte `at`, and its length in bytes."""
    i = np.uint64(at)  # An unsigned index spares Numba's test for negative ones.
    point, size = np.int64(data[i]), 1
    if point >= 0x80:
        second = np.int64(data[i + np.uint64(1)]) & 0x3F
        if point < 0xE0:
            point, size = (point & 0x1F) << 6 | second, 2
        else:
            third = np.int64(data[i + np.uint64(2)]) & 0x3F
            if point < 0xF0:
                point, size = (point & 0x0F) << 12 | second << 6 | third, 3
            else:
                fourth = np.int64(data[i + np.uint64(3)]) & 0x3F
                point, size = (point & 0x07) << 18 | second << 12 | third << 6 | fourth, 4
    return int(point), size


@inline
def word(data: Bytes, at: int, size: int) -> np.uint64:
    """Up to 8 bytes as a little-endian number. For a size of 8, LLVM makes it one load."""
    value = np.uint64(0)
    for i in range(size):
        value |= np.uint64(data[np.uint64(at) + np.uint64(i)]) << np.uint64(8 * i)
    return value


@inline
def encode(point: int, out: Bytes, at: int) -> int:
    """Write a code point at byte `at`, and return the position after it."""
    if point < 0x80:
        out[at] = point
        return at + 1
    size = 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for i in range(size - 1, 0, -1):
        out[at + i] = 0x80 | point & 0x3F
        point >>= 6
    out[at] = (0xF00 >> size) & 0xFF | point
    return at + size
