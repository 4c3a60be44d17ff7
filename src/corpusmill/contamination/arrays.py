"""Tuples of arrays on disk."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusmill.store.blob import Blob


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
