"""Texts to hashed shingles."""

import numpy as np
import pyarrow as pa

from corpusmill.dedup.near.stage import Shingling
from corpusmill.text.buffers import Bytes, Hashes, Offsets, decode, utf8
from corpusmill.text.hashing import content_hashes, mix
from corpusmill.text.jit import kernel
from corpusmill.text.units import Hashed, ngrams, units


def shingles(texts: pa.Array, shingling: Shingling) -> Hashed:
    """Each text's shingles in order, repeats included. A text with no units has none.

    One that is shorter than a shingle gets the hash of its bytes, since `C++` and `C#` have the same units.
    """
    pieces = units(texts) if shingling.of == "units" else _characters(texts)
    hashes, offsets = ngrams(pieces, shingling.size)
    lengths = np.diff(pieces.offsets)
    short = (lengths > 0) & (lengths < shingling.size)
    if short.any():
        hashes = np.insert(hashes, offsets[:-1][short], content_hashes(texts.filter(short))[:, 0])
        offsets[1:] += np.cumsum(short)
    return Hashed(hashes, offsets)


def _characters(texts: pa.Array) -> Hashed:
    data, offsets = utf8(texts)
    hashes, bounds = np.empty(len(data), np.uint64), np.zeros_like(offsets)
    _hash_characters(data, offsets, hashes, bounds)
    return Hashed(hashes[: bounds[-1]], bounds)


@kernel
def _hash_characters(data: Bytes, offsets: Offsets, out: Hashes, bounds: Offsets) -> None:
    at = count = 0
    for text in range(1, len(offsets)):
        while at < offsets[text]:
            point, size = decode(data, at)
            out[count] = mix(np.uint64(point + 1))
            at += size
            count += 1
        bounds[text] = count
