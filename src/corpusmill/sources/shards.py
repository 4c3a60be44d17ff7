"""Rows into shards. A shard ends where the rows before it say, so a file that grows keeps its earlier shards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import RECORDS, shard_file, write_table
from corpusmill.contract.verdicts import Verdicts
from corpusmill.sources.fields import Row
from corpusmill.sources.records import REJECTIONS, NoDocument
from corpusmill.sources.uids import Uids

_ROW_BYTES = 64  # what a row weighs beyond its text and metadata, so that empty ones fill a shard too
_EXAMPLES = 5
_EXAMPLE = pa.struct({"record": pa.int64(), **dict.fromkeys(("id", "uid", "reason", "detail"), pa.string())})
_FILES = pa.schema(
    {
        **dict.fromkeys(("source", "file"), pa.string()),
        **dict.fromkeys(("records", "rejected", "documents"), pa.int64()),
        "is_one_record": pa.bool_(),
        "examples": pa.list_(_EXAMPLE),
    }
)


@dataclass
class _File:
    """A row of the `files` table, which is all that `gate_input` reads."""

    source: str
    file: str
    is_one_record: bool
    """Whether the format makes one record of a whole file."""
    records: int = 0
    rejected: int = 0
    documents: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)
    """The first rejected records or, while there are none, the first others that gave no document."""


@dataclass
class _Shard:
    size: int = 0
    numbers: list[int] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    ids: list[bytes | None] = field(default_factory=list)
    urls: list[bytes | None] = field(default_factory=list)
    metadata: list[bytes] = field(default_factory=list)
    problems: dict[int, NoDocument] = field(default_factory=dict)
    files: list[_File] = field(default_factory=list)
    rows_of_file: list[int] = field(default_factory=list)


class ShardWriter:
    def __init__(self, out: Path, source: str, shard_bytes: int) -> None:
        self._out, self._source, self._shard_bytes = out, source, shard_bytes
        self._shard, self._uids = _Shard(), Uids(out)
        self._files: list[_File] = []
        self._counts: Counter[str] = Counter()

    def add_file(self, name: str, rows: Iterator[Row], *, is_one_record: bool) -> None:
        self._files.append(file := _File(self._source, name, is_one_record))
        while True:
            shard, first = self._shard, len(self._shard.texts)
            full = self._fill(rows)
            shard.files.append(file)
            shard.rows_of_file.append(added := len(shard.texts) - first)
            file.records += added
            file.documents += added
            if not full:
                return
            self._write_shard()

    def finish(self) -> Counter[str]:
        """Returns the step's counts."""
        if self._shard.texts or not self._counts["shards"]:
            self._write_shard()
        self._uids.close()
        write_table(self._out / "files.parquet", pa.Table.from_pylist(list(map(vars, self._files)), _FILES))
        return self._counts

    def _fill(self, rows: Iterator[Row]) -> bool:
        """Take rows until they end or the shard is full, and say whether it is."""
        shard, room = self._shard, self._shard_bytes - self._shard.size
        for number, text, own_id, url, metadata, problem in rows:
            if problem is not None:
                shard.problems[len(shard.texts)] = problem
            shard.numbers.append(number)
            shard.texts.append(text)
            shard.ids.append(own_id)
            shard.urls.append(url)
            shard.metadata.append(metadata)
            room -= len(text) + len(metadata) + _ROW_BYTES
            if room <= 0:
                return True
        shard.size = self._shard_bytes - room
        return False

    def _write_shard(self) -> None:
        shard, index, self._shard = self._shard, self._counts["shards"], _Shard()
        file_of_row = np.repeat(np.arange(len(shard.files)), shard.rows_of_file)
        uids = self._uids.of(shard.texts, [f"{file.source}/{file.file}" for file in shard.files], file_of_row)
        ids = pa.array(shard.ids, pa.binary()).view(pa.string())
        for row, problem in shard.problems.items():
            file = shard.files[file_of_row[row]]
            if _count_problem(file, problem):
                place = {"record": shard.numbers[row], "id": ids[row].as_py(), "uid": uids[row].as_py()}
                file.examples.append(place | {"reason": problem.reason, "detail": problem.detail})
        records = [
            uids,
            ids,
            pa.repeat(self._source, len(shard.texts)),
            pa.array([file.file for file in shard.files], pa.string()).take(file_of_row),
            pa.array(shard.numbers, pa.int64()),
            pa.array(shard.urls, pa.binary()).view(pa.string()),
            _large_strings(shard.metadata),
        ]
        write_table(shard_file(self._out, "records", index), pa.table(records, schema=RECORDS))
        # Even LZ4 would cost as much as all the rest of this stage, and saves well under half of the bytes.
        write_table(shard_file(self._out, "text", index), {"text": _large_strings(shard.texts)}, compression="none")
        self._counts.update(_verdicts(shard).write(shard_file(self._out, "verdicts", index)), shards=1)


def _count_problem(file: _File, problem: NoDocument) -> bool:
    """Returns whether it is wanted as an example."""
    is_rejected = problem.reason in REJECTIONS
    if is_rejected and not file.rejected:
        file.examples.clear()
    file.documents -= 1
    file.rejected += is_rejected
    return len(file.examples) < _EXAMPLES and (is_rejected or not file.rejected)


def _large_strings(values: list[bytes]) -> pa.Array:
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, values), np.int64, len(values)), out=offsets[1:])
    return pa.LargeStringArray.from_buffers(len(values), pa.py_buffer(offsets), pa.py_buffer(b"".join(values)))


def _verdicts(shard: _Shard) -> Verdicts:
    verdicts = Verdicts.all_kept(len(shard.texts))
    reasons, details = np.full((2, len(shard.texts) if shard.problems else 0), None, object)
    for row, problem in shard.problems.items():
        reasons[row], details[row] = problem.reason, problem.detail
    for reason in sorted({problem.reason for problem in shard.problems.values()}):
        verdicts.drop(reasons == reason, "ingest", reason, detail=pa.array(details, pa.string()))
    return verdicts
