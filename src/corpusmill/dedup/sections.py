"""Files with a section for each job of the next step, which fetches its own with two small reads.

A section is an Arrow stream, and the file ends with their offsets, last first. A Parquet or Arrow file would do, but
every reader would have to fetch a footer that describes all the other sections too.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.dedup.numbering import Numbers, places_by_label
from corpusmill.store.blob import Blob


def divide(table: pa.Table, labels: Numbers, count: int) -> Iterator[pa.Table]:
    """The rows with each label below `count`, in their order."""
    if count == 1:
        yield table
    else:
        yield from map(table.combine_chunks().take, places_by_label(labels, count))


def write_sections(path: Path, sections: Iterable[pa.Table]) -> None:
    offsets = [0]
    with pa.OSFile(str(path), "wb") as file:
        for section in sections:
            with pa.ipc.new_stream(file, section.schema) as stream:
                stream.write_table(section)
            offsets.append(file.tell())
        file.write(np.array(offsets[::-1], "<i8"))


def read_section(blob: Blob, number: int) -> pa.Table:
    with blob.open() as file:
        file.seek(blob.size - 8 * (number + 2))
        stop, start = np.frombuffer(file.read(16), "<i8").tolist()
        file.seek(start)
        return pa.ipc.open_stream(file.read(stop - start)).read_all()


def read_sections(blobs: Iterable[Blob], number: int) -> pa.Table:
    """The same section of each file, one after another."""
    return pa.concat_tables(read_section(blob, number) for blob in blobs).combine_chunks()
