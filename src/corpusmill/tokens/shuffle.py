"""A global shuffle in bounded memory: rows are sorted by a random `order`, on disk where they are many."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

MEMORY_BYTES = 64 << 20


def shuffled(tables: Iterable[pa.Table], size: int, scratch: Path) -> Iterator[pa.Table]:
    """The rows by their `order`, which is uniform in (0, 1). `size` is about their bytes, and sets the pieces."""
    ranges = size // MEMORY_BYTES + 1
    if ranges == 1:
        if tables := list(tables):
            yield _sorted(tables)
        return
    with TemporaryDirectory(dir=scratch) as folder:
        runs: list[str] = []
        for group in _groups(tables):
            runs.append(f"{folder}/{len(runs)}")
            _write_run(runs[-1], _sorted(group), ranges)
        for number in range(ranges):
            yield _sorted([_read_range(run, number) for run in runs])


def _sorted(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).sort_by([("order", "ascending"), ("uid", "ascending")]).combine_chunks()


def _groups(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    group: list[pa.Table] = []
    size = 0
    for table in tables:
        group.append(table)
        size += table.nbytes
        if size >= MEMORY_BYTES:
            yield group
            group, size = [], 0
    if size:
        yield group


def _write_run(path: str, table: pa.Table, ranges: int) -> None:
    """A record batch for each range of `order`."""
    batch = pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
    bounds = np.searchsorted(table["order"].to_numpy(), np.arange(ranges + 1) / ranges)
    with pa.ipc.new_file(path, table.schema) as writer:
        for start, length in zip(bounds, np.diff(bounds), strict=False):
            writer.write_batch(batch.slice(start, length))


def _read_range(path: str, number: int) -> pa.Table:
    with pa.OSFile(path) as file:
        return pa.table(pa.ipc.open_file(file).get_batch(number))
