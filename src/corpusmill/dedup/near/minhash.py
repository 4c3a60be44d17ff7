"""MinHash signatures. For the low 32 bits of the same shingle hashes, they equal datasketch's `affine32`, seed 1."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text
from corpusmill.dedup.batches import batches
from corpusmill.dedup.near.shingles import shingles
from corpusmill.dedup.near.stage import Signing
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.jit import inline, kernel

Signatures = NDArray[np.uint32]

EMPTY = np.uint32(0xFFFFFFFF)
"""Every value of the signature of a text with no shingles."""
_BLOCK = 256
_READ_VALUES = 1 << 20


def sign_shard(job: Job[Signing], out: Path) -> None:
    with (out / "signatures.bin").open("wb") as file:
        for texts in batches(read_text(job)):
            file.write(signatures(texts, job.settings).data)


def read_signatures(path: Path, permutations: int) -> Iterator[tuple[int, Signatures]]:
    """A shard's signatures a few at a time, with the row of the first. Long ones can far outweigh the text."""
    rows = _READ_VALUES // permutations
    for first in range(0, max(path.stat().st_size // (4 * permutations), 1), rows):
        values = np.fromfile(path, np.uint32, rows * permutations, offset=4 * permutations * first)
        yield first, values.reshape(-1, permutations)


def signatures(texts: pa.Array, signing: Signing) -> Signatures:
    """A row for each text."""
    out = np.full((len(texts), signing.permutations), EMPTY)
    _sign(*shingles(texts, signing.shingling), *_permutations(signing.permutations), out)
    return out


@cache
def _permutations(count: int) -> tuple[Signatures, Signatures]:
    """Drawn as datasketch draws them, which spares each worker its import of SciPy."""
    random = np.random.RandomState(1)
    multipliers = random.randint(0, 1 << 31, count, np.uint32) * np.uint32(2) + np.uint32(1)
    return multipliers, random.randint(0, 1 << 32, count, np.uint32)


@inline
def _mix32(shingle: np.uint64) -> np.uint32:
    value = np.uint32(shingle)
    value = np.uint32((value ^ value >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    value = np.uint32((value ^ value >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return np.uint32(value ^ value >> np.uint32(16))


@inline
def _least(a: np.uint32, b: np.uint32, shingles: tuple[np.uint32, ...]) -> np.uint32:
    w, x, y, z = shingles
    return min(np.uint32(a * w + b), np.uint32(a * x + b), np.uint32(a * y + b), np.uint32(a * z + b))


@kernel
def _sign(hashes: Hashes, offsets: Offsets, multipliers: Signatures, addends: Signatures, out: Signatures) -> None:
    mixed = np.empty(_BLOCK + 8, np.uint32)
    for text in range(len(out)):
        signature = out[text]
        for start in range(offsets[text], offsets[text + 1], _BLOCK):
            block = hashes[start : min(start + _BLOCK, offsets[text + 1])]
            for i in range(len(block)):
                mixed[i] = _mix32(block[i])
            for i in range(8):
                mixed[len(block) + i] = mixed[0]
            # The loop over permutations runs on SIMD lanes, and eight shingles at a time spare it most loads.
            for i in range(0, len(block), 8):
                left = mixed[i], mixed[i + 1], mixed[i + 2], mixed[i + 3]
                right = mixed[i + 4], mixed[i + 5], mixed[i + 6], mixed[i + 7]
                for k in range(len(signature)):
                    a, b = multipliers[k], addends[k]
                    signature[k] = min(signature[k], _least(a, b, left), _least(a, b, right))
