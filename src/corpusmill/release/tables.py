"""A shard's part of the release. docs/data-format.md describes the columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import (
    CUTS,
    read_column,
    read_language,
    read_side_by_side,
    read_table,
    read_text,
    total_bytes,
    write_table,
)


def write_ledger(job: Job[None], out: Path) -> dict[str, int]:
    records = read_table(job.path("records"), ["uid", "id", "source", "file", "record", "url"])
    columns = read_side_by_side([job.path("verdicts"), *job.paths("scores")], records.num_rows)
    kept = columns["stage"].is_null()
    ledger = {
        **dict(zip(records.column_names, records.columns, strict=True)),
        "kept": kept,
        "language": pa.nulls(records.num_rows, pa.string()),
        **columns,
        "cuts": _cuts_by_row(job.paths("cuts"), records.num_rows),
    }
    _write_part(out / "ledger.parquet", pa.table(ledger))
    # The documents depend on this mask alone, so a changed reason or limit does not rewrite them.
    write_table(out / "kept.parquet", {"kept": kept})
    return {"records": records.num_rows}


def write_documents(job: Job[None], out: Path) -> dict[str, int]:
    records = read_table(job.path("records"), ["uid", "id", "source", "url", "metadata"])
    documents = pa.table(
        {
            "uid": records["uid"],
            "id": records["id"],
            "text": read_text(job),
            "source": records["source"],
            "language": read_language(job, len(records)),
            "url": records["url"],
            "metadata": records["metadata"],
        }
    ).filter(read_column(job.path("kept"), "kept"))
    _write_part(out / "documents.parquet", documents)
    size = total_bytes(documents["text"])
    return all_passed_on(documents.num_rows) | {"text_bytes": size}


def link_documents(job: Job[None], out: Path) -> None:
    job.inputs["documents"][0].link_as(out / "documents.parquet")


def _write_part(path: Path, table: pa.Table) -> None:
    if table.num_rows:
        write_table(path, table, "zstd")
    else:  # Writing an empty table would make an empty row group, which `datasets` cannot read.
        pq.ParquetWriter(path, table.schema).close()


def _cuts_by_row(paths: Sequence[Path], rows: int) -> pa.Array:
    cuts = pa.concat_tables([CUTS.empty_table(), *map(read_table, paths)]).sort_by("row").combine_chunks()
    offsets = np.searchsorted(cuts["row"].to_numpy(), np.arange(rows + 1)).astype(np.int32)
    fields = ["stage", "reason", "start", "end"]
    return pa.ListArray.from_arrays(
        offsets, pa.StructArray.from_arrays([cuts[f].combine_chunks() for f in fields], fields)
    )
