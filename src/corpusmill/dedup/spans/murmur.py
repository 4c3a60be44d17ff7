"""mmh3's 128-bit hash for spans, where they stand. A Python call for each would take longer than the hashing."""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Bytes, Hashes, Offsets, utf8, word
from corpusmill.text.hashing import mix
from corpusmill.text.jit import inline, kernel
from corpusmill.text.spans import Spans

_C1, _C2 = np.uint64(0x87C37B91114253D5), np.uint64(0x4CF5AD432745937F)


def span_hashes(texts: pa.Array, spans: Spans) -> Hashes:
    """What `content_hashes` gives for the spans' texts."""
    data, offsets = utf8(texts)
    out = np.empty((len(spans.rows), 2), np.uint64)
    _hash(data, offsets[spans.rows] + spans.starts, offsets[spans.rows] + spans.ends, out)
    return out


@inline
def _rotate(value: np.uint64, bits: int) -> np.uint64:
    return value << np.uint64(bits) | value >> np.uint64(64 - bits)


@kernel
def _hash(data: Bytes, starts: Offsets, ends: Offsets, out: Hashes) -> None:
    for span in range(len(starts)):
        at, end = starts[span], ends[span]
        a = b = np.uint64(0)
        while at + 16 <= end:
            a ^= _rotate(word(data, at, 8) * _C1, 31) * _C2
            a = (_rotate(a, 27) + b) * np.uint64(5) + np.uint64(0x52DCE729)
            b ^= _rotate(word(data, at + 8, 8) * _C2, 33) * _C1
            b = (_rotate(b, 31) + a) * np.uint64(5) + np.uint64(0x38495AB5)
            at += 16
        length = np.uint64(end - starts[span])
        a ^= _rotate(word(data, at, min(end - at, 8)) * _C1, 31) * _C2 ^ length
        b ^= _rotate(word(data, at + 8, end - at - 8) * _C2, 33) * _C1 ^ length
        a, b = mix(a + b), mix(a + b + b)
        out[span, 0], out[span, 1] = a + b, a + b + b
