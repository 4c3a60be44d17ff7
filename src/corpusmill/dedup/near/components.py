"""Sorting candidates into groups that no link crosses, so that each group can be resolved alone.

This is the one job that sees the whole corpus. It holds 8 bytes for each document, and streams the links.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.dedup.near.buckets import LINK
from corpusmill.dedup.numbering import ROW_BITS, ROW_MASK, Numbers, places_by_label
from corpusmill.text.jit import inline, kernel

CANDIDATE = np.dtype([("row", "<i8"), ("group", "<i8")])
GROUP_DOCUMENTS = 200_000
"""About how many candidates a group has. A larger component is not divided."""
_CHUNK = 1 << 21


def group_links(job: Job[int], out: Path) -> None:
    """Writes each shard's candidates, and each group's members and links. Its setting is a signature's length."""
    reference, corpus = (
        np.array(job.part[name], np.int64) // (4 * job.settings) for name in ("against_sized", "sized")
    )
    starts = np.cumsum([0, *reference, *corpus])

    def places(documents: Numbers) -> Numbers:
        return np.asarray(starts[documents >> ROW_BITS] + (documents & ROW_MASK))

    forest = np.zeros(starts[-1], np.int64)
    for links in read_links(job):
        _join(forest, places(links["document"]), places(links["previous"]))
    count = _label_groups(forest, GROUP_DOCUMENTS)

    for shard, (start, stop) in enumerate(pairwise(starts)):
        table = "against_candidates" if shard < len(reference) else "candidates"
        rows = np.flatnonzero(forest[start:stop])
        np.rec.fromarrays([rows, forest[start + rows] - 1], CANDIDATE).tofile(out / f"{table}-{shard:07d}.bin")
    for group in range(count):
        (out / f"members-{group:07d}.bin").touch()
        (out / f"links-{group:07d}.bin").touch()
    for start in range(0, len(forest), _CHUNK):
        members = start + np.flatnonzero(forest[start : start + _CHUNK])
        shards = np.searchsorted(starts, members, side="right") - 1
        _append(shards << ROW_BITS | members - starts[shards], forest[members] - 1, count, out, "members")
    for links in read_links(job):
        _append(links, forest[places(links["document"])] - 1, count, out, "links")


def read_links(job: Job[Any]) -> Iterator[NDArray[np.void]]:
    for blob in job.inputs["links"]:
        with blob.path.open("rb") as file:
            while chunk := file.read(_CHUNK * LINK.itemsize):
                yield np.frombuffer(chunk, LINK)


def _append(rows: np.ndarray, groups: Numbers, count: int, folder: Path, table: str) -> None:
    """Add each row to its group's file."""
    for group, own in enumerate(places_by_label(groups, count)):
        if len(own):
            with (folder / f"{table}-{group:07d}.bin").open("ab") as file:
                rows.take(own).tofile(file)


# In the forest, 0 is a document with no link. A root holds minus the size of its tree, and any other node holds one
# more than its parent, which always comes before it.


@inline
def _root(forest: Numbers, node: int) -> int:
    while forest[node] > 0:
        parent = forest[node] - 1
        if forest[parent] > 0:
            forest[node] = forest[parent]
        node = forest[node] - 1
    return node


@kernel
def _join(forest: Numbers, left: Numbers, right: Numbers) -> None:
    for i in range(len(left)):
        a, b = _root(forest, left[i]), _root(forest, right[i])
        if a != b:
            forest[min(a, b)], forest[max(a, b)] = min(forest[a], -1) + min(forest[b], -1), min(a, b) + 1


@kernel
def _label_groups(forest: Numbers, group_documents: int) -> int:
    """Give each linked node its group in place, counting from 1, and return how many groups there are."""
    group, filled = 1, 0
    for node in range(len(forest)):
        if forest[node] > 0:
            forest[node] = forest[forest[node] - 1]
        elif forest[node] < 0:
            if filled >= group_documents:
                group, filled = group + 1, 0
            filled -= forest[node]
            forest[node] = group
    return group
