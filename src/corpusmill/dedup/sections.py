"""Files with a section for each job of the next step, which fetches its own with two small reads.

A section is an Arrow stream, and the file ends with an entry for each, last first. The entry has a checksum, since the
file's own digest cannot vouch for a part. With Parquet, each reader would fetch a footer that describes every section.
"""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import mmh3
import pyarrow as pa

from corpusmill.dedup.numbering import Numbers, places_by_label
from corpusmill.store.blob import Blob, Damaged

_ENTRY = struct.Struct("<QQ16s")  # start, stop, checksum


def divide(table: pa.Table, labels: Numbers, count: int) -> Iterator[pa.Table]:
    """The rows with each label below `count`, in their order."""
    if count == 1:
        yield table
    else:
        yield from map(table.combine_chunks().take, places_by_label(labels, count))


class _Summing:
    """Sums what Arrow writes through it, which spares a copy of the section."""

    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.checksum = file, mmh3.mmh3_x64_128()

    def write(self, data: bytes) -> None:
        self.checksum.update(data)
        self._file.write(data)


def write_sections(path: Path, sections: Iterable[pa.Table]) -> None:
    entries = []
    with path.open("wb") as file:
        for section in sections:
            start, sink = file.tell(), _Summing(file)
            with pa.ipc.new_stream(sink, section.schema) as stream:
                stream.write_table(section)
            entries.append(_ENTRY.pack(start, file.tell(), sink.checksum.digest()))
        file.writelines(reversed(entries))


def read_section(blob: Blob, number: int) -> pa.Table:
    with blob.open() as file:
        file.seek(blob.size - _ENTRY.size * (number + 1))
        start, stop, checksum = _ENTRY.unpack(file.read(_ENTRY.size))
        if start < stop < blob.size:
            file.seek(start)
            if mmh3.mmh3_x64_128_digest(section := file.read(stop - start)) == checksum:
                return pa.ipc.open_stream(section).read_all()
    raise Damaged(blob.location)


def read_sections(blobs: Iterable[Blob], number: int) -> pa.Table:
    """The same section of each file, one after another."""
    return pa.concat_tables(read_section(blob, number) for blob in blobs).combine_chunks()
