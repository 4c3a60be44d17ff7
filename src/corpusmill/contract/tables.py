"""Reading and writing the tables of a shard. docs/data-format.md describes their columns."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.contract.stage import Job

Mask = NDArray[np.bool_]

RECORDS = pa.schema(
    [
        ("uid", pa.string()),
        ("id", pa.string()),
        ("source", pa.string()),
        ("file", pa.string()),
        ("record", pa.int64()),
        ("url", pa.string()),
        ("metadata", pa.large_string()),
    ]
)
CUTS = pa.schema(
    [("row", pa.int64()), ("start", pa.int64()), ("end", pa.int64()), ("stage", pa.string()), ("reason", pa.string())]
)
_REPETITIVE_COLUMNS = ["source", "file", "language", "stage", "reason"]


def shard_file(folder: Path, table: str, shard: int) -> Path:
    """Where a job that covers several shards writes one shard's table."""
    return folder / f"{table}-{shard:07d}.parquet"


def write_table(path: Path, table: pa.Table | Mapping[str, Any], compression: str = "lz4") -> None:
    """Equal tables give equal bytes, which lets the steps that read them be reused.

    Working tables are read many times, so they default to the codec that is fastest to read.
    """
    pq.write_table(
        pa.table(table).combine_chunks(),
        path,
        compression=compression,
        use_dictionary=_REPETITIVE_COLUMNS,
        write_statistics=False,
        write_batch_size=64,  # A page ends only between batches, and small pages of text stay in the CPU's cache.
    )


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path, memory_map=True) as file:
        return file.read(columns, use_threads=False)


def read_column(path: Path, column: str) -> pa.Array:
    chunks = read_table(path, [column]).column(0)
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def row_count(path: Path) -> int:
    return int(pq.read_metadata(path).num_rows)


def read_side_by_side(paths: Sequence[Path], rows: int) -> dict[str, pa.ChunkedArray]:
    """The columns of several tables of one shard."""
    columns: dict[str, pa.ChunkedArray] = {}
    for path in paths:
        table = read_table(path)
        if table.num_rows != rows:
            raise RuntimeError(f"{path} has {table.num_rows} rows, and its shard has {rows}")
        columns.update(zip(table.column_names, table.columns, strict=True))
    return columns


def read_text(job: Job[Any], rows: NDArray[Any] | None = None) -> pa.Array:
    """A per-shard job's text, or that of some rows in rising order, from the inputs in `Corpus.current_text`."""
    return apply_cuts(read_column(job.path("text"), "text"), job.paths("cuts"), rows)


def apply_cuts(texts: pa.Array, cuts: Sequence[Path], rows: NDArray[Any] | None = None) -> pa.Array:
    texts = texts if rows is None else texts.take(rows)
    for path in cuts:
        from corpusmill.text.spans import Spans, cut  # Numba is slow to import, and most recipes cut nothing.

        table = read_table(path, ["row", "start", "end"])
        spans = Spans(*(column.to_numpy() for column in table.columns))
        if rows is not None:
            spans = spans.take(np.isin(spans.rows, rows))
            spans = Spans(np.searchsorted(rows, spans.rows), spans.starts, spans.ends)
        texts = cut(texts, spans)
    return texts


def read_language(job: Job[Any], rows: int) -> pa.Array:
    """A per-shard job's input `language`, or nulls where the recipe identifies none."""
    return read_column(job.path("language"), "language") if job.paths("language") else pa.nulls(rows, pa.string())


def in_languages(job: Job[Any], texts: pa.Array, languages: Collection[str] | None) -> Mask:
    """The rows that have text in one of the languages (None: in any), by the job's input `language`."""
    wanted = has_text(texts)
    if languages is not None:
        found = read_column(job.path("language"), "language")
        wanted &= as_mask(pc.is_in(found, pa.array(list(languages), found.type)))
    return wanted


def as_mask(booleans: pa.Array | pa.ChunkedArray) -> Mask:
    """A null counts as false."""
    return np.array(booleans.fill_null(False), dtype=np.bool_)


def as_floats(scores: pa.ChunkedArray) -> NDArray[np.floating[Any]]:
    """In the column's own precision, with NaN for a null."""
    return np.asarray(scores if pa.types.is_floating(scores.type) else scores.cast(pa.float64()))


def has_text(texts: pa.Array | pa.ChunkedArray) -> Mask:
    return as_mask(pc.greater(pc.binary_length(texts), 0))


def total_bytes(texts: pa.Array | pa.ChunkedArray) -> int:
    return int(pc.sum(pc.binary_length(texts), min_count=0).as_py())


def record_place(record: Mapping[str, Any]) -> str:
    """Where a record is in the sources, as `explain` takes it."""
    return "{source}/{file}:{record}".format(**record)


def scatter(values: NDArray[Any] | pa.Array, rows: Mask) -> pa.Array:
    """A column with `values` in the given rows and nulls in the others."""
    return pa.array(values).take(pa.array(np.cumsum(rows) - 1, mask=~rows))
