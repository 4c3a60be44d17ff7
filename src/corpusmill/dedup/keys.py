"""Dealing keys out to hash partitions. A key stands for a document, a passage or a band of a signature.

A table of keys has the columns `high`, `low` and `document`, and is in the corpus's order.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.contract.verdicts import read_kept
from corpusmill.dedup.names import read_names
from corpusmill.dedup.numbering import ROW_BITS, Numbers
from corpusmill.dedup.sections import divide, write_sections
from corpusmill.dedup.splits import Layout
from corpusmill.text.buffers import Hashes

_HASH = np.dtype([("high", "<u8"), ("low", "<u8"), ("row", "<u4")])


def write_hashes(file: BinaryIO, hashes: Hashes, rows: Numbers) -> None:
    """Add to a shard's `hashes.bin`. It ignores verdicts, so that a new threshold does not hash the shard again."""
    found = np.empty(len(rows), _HASH)
    found["high"], found["low"], found["row"] = hashes[:, 0], hashes[:, 1], rows
    file.write(found.data)


def deal_hashes(job: Job[None], out: Path) -> None:
    """Writes the keys of a group's kept documents, with each one's `place` among its shard's, and their names."""
    sections = write_keys(job, out, _kept_hashes(job))
    shards = enumerate(read_names(job), start=Layout.of(job).first_shard)
    numbered = (own.append_column("document", [shard << ROW_BITS | np.arange(len(own))]) for shard, own in shards)
    names = pa.concat_tables(numbered).combine_chunks()
    write_sections(out / "names.bin", (rows_of(names, _distinct(np.asarray(keys["document"]))) for keys in sections))


def group_shards(job: Job[Any], table: str) -> Iterator[tuple[int, Path, Mask | None]]:
    """Each shard's number, its file of a table, and the rows that are still kept (None: all, in the reference)."""
    files = [
        *zip(job.paths(f"against_{table}"), repeat(None)),
        *zip(job.paths(table), job.paths("verdicts"), strict=True),
    ]
    for shard, (path, verdicts) in enumerate(files, start=Layout.of(job).first_shard):
        yield shard, path, read_kept(verdicts) if verdicts else None


def write_keys(job: Job[Any], out: Path, parts: Iterable[pa.Table]) -> list[pa.Table]:
    """Returns each partition's share."""
    keys, count, half = pa.concat_tables(parts).combine_chunks(), Layout.of(job).groups, np.uint64(32)
    partitions = ((np.asarray(keys["high"]) >> half) * np.uint64(count) >> half).view(np.int64)
    sections = list(divide(keys, partitions, count))
    write_sections(out / "keys.bin", sections)
    return sections


def rows_of(table: pa.Table, documents: Numbers) -> pa.Table:
    """From a table that is in order of its column `document`."""
    return table.take(np.searchsorted(np.asarray(table["document"]), documents))


def _kept_hashes(job: Job[None]) -> Iterator[pa.Table]:
    for shard, path, kept in group_shards(job, "hashes"):
        found = np.fromfile(path, _HASH)
        places = np.arange(len(found)) if kept is None else np.flatnonzero(kept[found["row"]])
        high, low, rows = (found[field][places] for field in ("high", "low", "row"))
        documents = shard << ROW_BITS | rows.astype(np.int64)
        yield pa.table({"high": high, "low": low, "document": documents, "place": places.astype(np.uint32)})


def _distinct(ordered: Numbers) -> Numbers:
    return np.asarray(ordered[np.diff(ordered, prepend=-1) != 0])
