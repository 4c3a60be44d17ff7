"""One shard's findings, summed by view, source and language."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask, read_language, read_table, write_table
from corpusmill.contract.verdicts import read_kept
from corpusmill.gates.aggregates import character_counts
from corpusmill.gates.verdict import EXAMPLES

SUMS = ("bytes", "sampled_bytes", "compressed_bytes")
ARRAYS: dict[str, Any] = {"points": np.int64, "counts": np.int64, "hashes": np.uint64}
"""Each is stored as its bytes, which is many times faster than a Parquet list."""
TALLY = pa.schema(
    [
        *((key, pa.string()) for key in ("view", "source", "language")),
        ("sums", pa.map_(pa.string(), pa.int64())),
        *((key, pa.large_binary()) for key in ARRAYS),
    ]
)
HITS = pa.schema(
    [
        *((key, pa.string()) for key in ("view", "detector", "source", "file", "id", "uid")),
        ("record", pa.int64()),
        ("context", pa.binary()),
    ]
)
"""Those that may become examples."""


def copy_reasons(job: Job[None], out: Path) -> None:
    """Verdicts without their limits. A refresh moves a percentile's limit in every shard, and the reasons in few."""
    write_table(out / "verdicts.parquet", read_table(job.path("verdicts"), ["stage", "reason"]))


def tally(job: Job[None], out: Path) -> None:
    records = read_table(job.path("records"), ["source", "file", "record", "id", "uid"])
    language = read_language(job, len(records))
    records = records.append_column("language", language.fill_null(""))
    groups, files = _numbered(records, "source", "language"), _numbered(records, "source", "file")
    sums, examples = [], []
    for view, findings, population in _views(job):
        hits = {name: as_mask(findings[name].is_valid()) for name in findings.column_names if name.startswith("hit:")}
        numbers = {name: findings[name].to_numpy() for name in SUMS} | hits
        characters, hashes = findings["characters"].combine_chunks(), findings["hash"].to_numpy()
        for group in np.unique(groups[population]):
            rows = np.flatnonzero(population & (groups == group))
            totals = [("documents", len(rows)), *((name, int(values[rows].sum())) for name, values in numbers.items())]
            arrays = (array.tobytes() for array in (*character_counts(characters, rows), hashes[rows]))
            sums.append(
                {"view": view, "sums": totals, **_record(records, rows[0]), **dict(zip(ARRAYS, arrays, strict=True))}
            )
        for name, hit in hits.items():
            for row in _first_of_each_file(np.flatnonzero(population & hit), files):
                found = {"view": view, "detector": name.removeprefix("hit:"), "context": findings[name][row].as_py()}
                examples.append(found | _record(records, row))
    write_table(out / "tally.parquet", pa.Table.from_pylist(sums, TALLY))
    write_table(out / "hits.parquet", pa.Table.from_pylist(examples, HITS))
    drops = read_table(job.path("verdicts"), ["reason"]).append_column("source", records["source"]).drop_null()
    drops = drops.group_by(["source", "reason"], use_threads=False).aggregate([([], "count_all")])
    write_table(out / "drops.parquet", drops)


def _views(job: Job[None]) -> Iterator[tuple[str, pa.Table, Mask]]:
    """Each view's findings, with a row for every record, and the records that are in it."""
    findings = read_table(job.path("raw"))
    readable = findings["bytes"].to_numpy() > 0
    yield "raw", findings, readable
    for path in job.paths("cleaned"):
        findings = _updated(findings, read_table(path))
        yield "cleaned", findings, readable
    for path in job.paths("cut"):
        findings = _updated(findings, read_table(path))
    yield "release", findings, read_kept(job.path("verdicts"))


def _updated(findings: pa.Table, changed: pa.Table) -> pa.Table:
    rows = np.arange(len(findings))
    rows[changed["row"].to_numpy()] = len(findings) + np.arange(len(changed))
    return pa.concat_tables([findings, changed]).take(rows)


def _numbered(records: pa.Table, *keys: str) -> np.ndarray:
    """A number for each record, equal where the keys are."""
    joined = pc.binary_join_element_wise(*(records[key] for key in keys), "/").combine_chunks()
    return np.asarray(joined.dictionary_encode().indices)


def _record(records: pa.Table, row: int) -> dict[str, Any]:
    return {name: records[name][row].as_py() for name in records.column_names}


def _first_of_each_file(rows: np.ndarray, files: np.ndarray) -> Iterator[int]:
    """The first few of the rows, in each of the first few files. A file's rows are together."""
    for of_file in np.split(rows, np.flatnonzero(np.diff(files[rows]))[:EXAMPLES] + 1)[:EXAMPLES]:
        yield from of_file[:EXAMPLES].tolist()
