"""Sorting candidates into groups that no link crosses, so that each group can be resolved alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.dedup.near.buckets import LINK
from corpusmill.dedup.rows import ROW_BITS, ROW_MASK, Numbers, Rows, runs
from corpusmill.text.jit import inline, kernel

GROUP_DOCUMENTS = 200_000
"""About how many candidates a group has. A larger component is not divided."""
_CHUNK_LINKS = 1 << 21


def group_links(job: Job[int], out: Path) -> None:
    """Writes each shard's candidates, and each group's members and links. It holds a few numbers per document."""
    reference = job.inputs["against_signatures"]
    shard_rows = [blob.size // (4 * job.settings) for blob in (*reference, *job.inputs["signatures"])]
    starts = np.cumsum([0, *shard_rows])

    def places(documents: Numbers) -> Numbers:
        return np.asarray(starts[documents >> ROW_BITS] + (documents & ROW_MASK))

    parents, linked = np.arange(starts[-1]), np.zeros(starts[-1], np.bool_)
    for links in read_links(job):
        _join(parents, linked, places(links["document"]), places(links["previous"]))
    candidates = np.flatnonzero(linked)
    _, components, sizes = np.unique(_roots(parents, candidates), return_inverse=True, return_counts=True)
    groups = np.unique((np.cumsum(sizes) - sizes) // GROUP_DOCUMENTS, return_inverse=True)[1][components]

    for shard in range(len(shard_rows)):
        table = "against_candidates" if shard < len(reference) else "candidates"
        np.flatnonzero(linked[starts[shard] : starts[shard + 1]]).tofile(out / f"{table}-{shard:07d}.bin")
    for group in range(groups.max(initial=0) + 1):
        (out / f"members-{group:07d}.bin").touch()
        (out / f"links-{group:07d}.bin").touch()
    shards = np.searchsorted(starts, candidates, side="right") - 1
    _deal(shards << ROW_BITS | candidates - starts[shards], groups, out, "members")
    group_of = parents  # The forest has served, and this spares a second array of its size.
    group_of[candidates] = groups
    for links in read_links(job):
        _deal(links, group_of[places(links["document"])], out, "links")


def read_links(job: Job[object]) -> Iterator[Rows]:
    for path in job.paths("links"):
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_LINKS * LINK.itemsize):
                yield np.frombuffer(chunk, LINK)


def _deal(rows: Rows, groups: Numbers, folder: Path, table: str) -> None:
    """Append each row to its group's file."""
    order = np.argsort(groups.astype(np.uint16), kind="stable")
    for group, run in runs(groups[order]):
        with (folder / f"{table}-{group:07d}.bin").open("ab") as file:
            rows.take(order[run]).tofile(file)


@inline
def _root(parents: Numbers, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(parents: Numbers, linked: Mask, left: Numbers, right: Numbers) -> None:
    for i in range(len(left)):
        linked[left[i]] = linked[right[i]] = True
        a, b = _root(parents, left[i]), _root(parents, right[i])
        parents[max(a, b)] = min(a, b)


@kernel
def _roots(parents: Numbers, nodes: Numbers) -> Numbers:
    roots = np.empty(len(nodes), np.int64)
    for i in range(len(nodes)):
        roots[i] = _root(parents, nodes[i])
    return roots
