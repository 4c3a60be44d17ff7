"""Documents' numbers. One holds its shard above its row, so that numbers sort in the corpus's order.

The shards of the reference (`against`) come first.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1


def runs(values: Numbers) -> Iterator[tuple[int, slice]]:
    """Each value of a sorted array, and where it stands."""
    starts = np.flatnonzero(np.diff(values, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(values)], strict=False):
        yield int(values[start]), slice(start, stop)


def places_by_label(labels: Numbers, count: int) -> list[Numbers]:
    """For each label below `count`, the places that have it, in order."""
    order = np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable")  # Narrow integers get a radix sort.
    return np.split(order, np.cumsum(np.bincount(labels, minlength=count))[:-1])
