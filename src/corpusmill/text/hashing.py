"""Stable hashes of whole texts, and the random draws that follow from them."""

from itertools import pairwise

import mmh3
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Hashes, utf8
from corpusmill.text.jit import inline, kernel

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""For rolling hashes: 2**64 over the golden ratio, which is odd and spreads neighbouring values far apart."""


def content_hashes(texts: pa.Array) -> Hashes:
    """The 128-bit MurmurHash3 of each text's bytes, as two columns."""
    data, offsets = utf8(texts)
    view, digest = data.data, mmh3.mmh3_x64_128_digest
    digests = b"".join([digest(view[start:end]) for start, end in pairwise(offsets.tolist())])
    return np.frombuffer(digests, "<u8").reshape(-1, 2).copy()


def draws(hashes: Hashes, purpose: str, seed: int = 0) -> NDArray[np.float64]:
    """A uniform number in (0, 1) for each 64-bit hash. Draws for another purpose or seed are independent."""
    salt = np.uint64(mmh3.hash64(f"{purpose}/{seed}", signed=False)[0])
    salted = hashes ^ salt
    mix_all(salted)
    return ((salted >> np.uint64(12)) + 0.5) / 2.0**52


@inline
def mix(value: np.uint64) -> np.uint64:
    """MurmurHash3's finaliser: a one-to-one map in which every input bit reaches every output bit."""
    value = (value ^ value >> np.uint64(33)) * np.uint64(0xFF51AFD7ED558CCD)
    value = (value ^ value >> np.uint64(33)) * np.uint64(0xC4CEB9FE1A85EC53)
    return value ^ value >> np.uint64(33)


@kernel
def mix_all(values: Hashes) -> None:
    for i in range(len(values)):
        values[i] = mix(values[i])
