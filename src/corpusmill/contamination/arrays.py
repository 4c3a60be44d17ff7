"""Index arithmetic, and tuples of arrays on disk."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusmill.store.blob import Blob
from corpusmill.text.buffers import Offsets


def ranges(starts: NDArray[Any], counts: NDArray[Any]) -> tuple[Offsets, Offsets]:
    """Each of the `counts[i]` numbers from `starts[i]` on, after the `i` that it comes from."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(counts) + counts)[owners]


def offsets_of(groups: NDArray[Any], count: int) -> Offsets:
    """Where each of `count` groups starts, and the last one ends, once the members are sorted by group."""
    return np.concatenate(([0], np.cumsum(np.bincount(groups, minlength=count))))


def run_starts(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows differ from the one before."""
    starts: NDArray[np.bool_] = np.arange(len(columns[0])) == 0
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def save_arrays(folder: Path, table: str, arrays: NamedTuple) -> None:
    for name, array in arrays._asdict().items():
        np.save(folder / f"{table}-{name}.npy", array)


def load_arrays(blobs: Sequence[Blob], names: Sequence[str]) -> list[NDArray[Any]]:
    files = {blob.name.partition("-")[2].removesuffix(".npy"): blob for blob in blobs}
    return [_mapped(files[name]) for name in names]


@lru_cache(maxsize=32)
def _mapped(blob: Blob) -> NDArray[Any]:
    """Workers share one copy. Copy-on-write spares Numba a second, read-only version of each kernel."""
    return np.asarray(np.load(blob.path, mmap_mode="c"))
