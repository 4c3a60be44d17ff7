"""Index arithmetic for things that lie end to end in one array."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusmill.text.buffers import Offsets


def running_offsets(lengths: NDArray[Any]) -> Offsets:
    """Where each thing starts, and the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths)))


def ranges(starts: NDArray[Any], counts: NDArray[Any]) -> tuple[Offsets, Offsets]:
    """Each of the `counts[i]` numbers from `starts[i]` on, after the `i` that it comes from."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(counts) + counts)[owners]


def offsets_of(groups: NDArray[Any], count: int) -> Offsets:
    """Where each of `count` groups starts, and the last one ends, once the members are sorted by group."""
    return running_offsets(np.bincount(groups, minlength=count))


def run_starts(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows differ from the one before."""
    starts: NDArray[np.bool_] = np.arange(len(columns[0])) == 0
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def equal_before(ordered: NDArray[Any]) -> Offsets:
    """For each value of a sorted array, how many equal ones come before it."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def batch_bounds(starts: Offsets, size: int) -> list[tuple[int, int]]:
    """The first and the one after the last, for each run of things that start within one stretch of `size`."""
    firsts = np.unique(starts // size, return_index=True)[1]
    return list(pairwise([*firsts.tolist(), len(starts)]))
