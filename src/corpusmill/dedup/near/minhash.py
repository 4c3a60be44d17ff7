"""MinHash signatures. For the low 32 bits of the same shingle hashes, they equal datasketch's `affine32`, seed 1."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text
from corpusmill.dedup.near.shingles import batches, shingles
from corpusmill.dedup.near.stage import Signing
from corpusmill.dedup.rows import map_rows
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.jit import inline, kernel

Signatures = NDArray[np.uint32]

EMPTY = np.uint32(0xFFFFFFFF)
"""Every value of the signature of a text with no shingles."""


def sign_shard(job: Job[Signing], out: Path) -> None:
    with (out / "signatures.bin").open("wb") as file:
        for texts in batches(read_text(job)):
            file.write(signatures(texts, job.settings).data)


def read_signatures(path: Path, permutations: int) -> Signatures:
    return map_rows(path, np.uint32).reshape(-1, permutations)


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


@kernel
def _sign(hashes: Hashes, offsets: Offsets, multipliers: Signatures, addends: Signatures, out: Signatures) -> None:
    for text in range(len(out)):
        signature, last = out[text], offsets[text + 1] - 1
        # The inner loop runs on SIMD lanes, and four shingles at a time spare it most loads and stores.
        for i in range(offsets[text], last + 1, 4):
            w, x = _mix32(hashes[i]), _mix32(hashes[min(i + 1, last)])
            y, z = _mix32(hashes[min(i + 2, last)]), _mix32(hashes[min(i + 3, last)])
            for k in range(len(signature)):
                a, b = multipliers[k], addends[k]
                least = min(np.uint32(a * w + b), np.uint32(a * x + b), np.uint32(a * y + b), np.uint32(a * z + b))
                signature[k] = min(signature[k], least)
