"""Rows into shards. A shard ends where the rows before it say, so a file that grows keeps its earlier shards."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import RECORDS, shard_file, write_table
from corpusmill.contract.verdicts import Verdicts
from corpusmill.sources.fields import Row
from corpusmill.sources.records import REJECTIONS, NoDocument
from corpusmill.sources.uids import Uids, uid_column

_ROW_BYTES = 64  # what a row weighs beyond its text and metadata, so that empty ones fill a shard too
_FILES = pa.schema(
    {"source": pa.string(), "file": pa.string(), "records": pa.int64(), "rejected": pa.int64(), "documents": pa.int64()}
)


@dataclass
class _Shard:
    size: int = 0
    numbers: list[int] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    ids: list[bytes | None] = field(default_factory=list)
    urls: list[bytes | None] = field(default_factory=list)
    metadata: list[bytes] = field(default_factory=list)
    problems: dict[int, NoDocument] = field(default_factory=dict)
    files: list[pa.Array] = field(default_factory=list)
    uids: list[bytes] = field(default_factory=list)


class ShardWriter:
    def __init__(self, out: Path, source: str, shard_bytes: int) -> None:
        self._out, self._source, self._shard_bytes = out, source, shard_bytes
        self._shard = _Shard()
        self._files: list[dict[str, str | int]] = []
        self._counts: Counter[str] = Counter()

    def add_file(self, name: str, rows: Iterator[Row]) -> None:
        tally = Counter(records=0, rejected=0, documents=0)
        with closing(Uids(self._source, name, self._out)) as uids:
            while True:
                shard, first = self._shard, len(self._shard.texts)
                full = self._fill(rows, tally)
                shard.uids.append(uids.of(shard.texts[first:]))
                shard.files.append(pa.repeat(name, len(shard.texts) - first))
                tally.update(records=len(shard.texts) - first, documents=len(shard.texts) - first)
                if not full:
                    break
                self._write_shard()
        self._files.append({"source": self._source, "file": name, **tally})

    def finish(self) -> Counter[str]:
        """Returns the step's counts."""
        if self._shard.texts or not self._counts["shards"]:
            self._write_shard()
        write_table(self._out / "files.parquet", pa.Table.from_pylist(self._files, _FILES))
        return self._counts

    def _fill(self, rows: Iterator[Row], tally: Counter[str]) -> bool:
        """Take rows until they end or the shard is full, and say whether it is."""
        shard, room = self._shard, self._shard_bytes - self._shard.size
        for number, text, own_id, url, metadata, problem in rows:
            if problem is not None:
                shard.problems[len(shard.texts)] = problem
                tally["rejected"] += problem.reason in REJECTIONS
                tally["documents"] -= 1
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
        records = [
            uid_column(b"".join(shard.uids)),
            pa.array(shard.ids, pa.binary()).view(pa.string()),
            pa.repeat(self._source, len(shard.texts)),
            pa.concat_arrays(shard.files),
            pa.array(shard.numbers, pa.int64()),
            pa.array(shard.urls, pa.binary()).view(pa.string()),
            _large_strings(shard.metadata),
        ]
        write_table(shard_file(self._out, "records", index), pa.table(records, schema=RECORDS))
        # Even LZ4 would cost as much as all the rest of this stage, and saves well under half of the bytes.
        write_table(shard_file(self._out, "text", index), {"text": _large_strings(shard.texts)}, compression="none")
        self._counts.update(_verdicts(shard).write(shard_file(self._out, "verdicts", index)), shards=1)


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
