"""Files of bare fixed-size rows, which jobs append to, map and slice without decoding, and documents' numbers.

A document's number holds its shard above its row, so that numbers sort in the corpus's order. The shards of the
reference (`against`) come first.
"""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Rows = NDArray[Any]
Numbers = NDArray[np.int64]

ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1


def make_rows(dtype: np.dtype[Any], **fields: Any) -> Rows:
    """The first field sets the length."""
    rows = np.empty(len(next(iter(fields.values()))), dtype)
    for name in dtype.names or ():
        rows[name] = fields[name]
    return rows


def map_rows(path: Path, dtype: DTypeLike) -> Rows:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)


def read_range(path: Path, dtype: DTypeLike, field: str, shift: int, wanted: range) -> Rows:
    """The rows whose `field >> shift` is in the range. The file must be in order of that."""
    rows = map_rows(path, dtype)
    values = rows[field]
    start, stop = (bisect_left(values, edge, key=lambda v: int(v) >> shift) for edge in (wanted.start, wanted.stop))
    return np.fromfile(path, dtype, stop - start, offset=start * rows.itemsize)


def runs(values: Numbers) -> Iterator[tuple[int, slice]]:
    """Each value of a sorted array, and where it stands."""
    starts = np.flatnonzero(np.diff(values, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(values)], strict=False):
        yield int(values[start]), slice(start, stop)
