"""A split's token stream (`train.bin`) and its table of documents. Every other format is made from the two."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.errors import InputError
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import utf8
from corpusmill.tokens.vocabulary import Vocabulary

SPLITS = ("train", "val")
DOCUMENTS = pa.schema(
    [
        ("uid", pa.string()),
        ("source", pa.string()),
        ("language", pa.string()),
        ("copy", pa.int32()),
        ("start", pa.int64()),
        ("tokens", pa.int64()),
        ("text_bytes", pa.int64()),
    ]
)
_BATCH_DOCUMENTS = 1 << 16


@dataclass(frozen=True)
class Stream:
    split: str
    tokens_file: Path
    documents_file: Path
    vocabulary: Vocabulary

    @classmethod
    def at(cls, folder: Path, split: str) -> "Stream":
        vocabulary = Vocabulary.read(folder / "vocabulary.json")
        return cls(split, folder / f"{split}.bin", folder / f"{split}.documents.parquet", vocabulary)

    def write(self, tables: Iterable[pa.Table]) -> dict[str, int]:
        """Returns its totals."""
        totals = {"documents": 0, "tokens": 0, "text_bytes": 0}
        options = {"compression": "zstd", "use_dictionary": ["source", "language"]}
        with self.tokens_file.open("wb") as file, pq.ParquetWriter(self.documents_file, DOCUMENTS, **options) as writer:
            for table in tables:
                lengths = table["tokens"].to_numpy()
                starts = totals["tokens"] + np.cumsum(lengths) - lengths
                writer.write_table(table.append_column("start", pa.array(starts)).select(DOCUMENTS.names))
                file.write(utf8(table["ids"].chunk(0).view(pa.large_string())).data.data)
                totals["documents"] += len(table)
                totals["tokens"] += int(lengths.sum())
                totals["text_bytes"] += int(table["text_bytes"].to_numpy().sum())
        return totals

    @property
    def token_count(self) -> int:
        return self.tokens_file.stat().st_size // self.vocabulary.width

    def read(self, start: int, count: int) -> NDArray[Any]:
        return np.fromfile(self.tokens_file, self.vocabulary.dtype, count, offset=start * self.vocabulary.width)

    def blocks(self, start: int, end: int, size: int = 1 << 20) -> Iterator[NDArray[Any]]:
        for at in range(start, end, size):
            yield self.read(at, min(size, end - at))

    def documents(self, *columns: str) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(self.documents_file) as file:
            if file.num_row_groups:
                yield from file.iter_batches(_BATCH_DOCUMENTS, columns=list(columns), use_threads=False)


def trace(documents: Blob, position: int) -> dict[str, Any]:
    """The row of a split's table of documents that holds a position of its stream, and the position's `offset`."""
    start, length = pc.field("start"), pc.field("tokens")
    rows = pq.read_table(documents.path, filters=(start <= position) & (start + length > position)).to_pylist()
    if not rows:
        raise InputError(f"trace: no document of {documents.name} holds position {position:,}.")
    return {**rows[0], "offset": position - rows[0]["start"]}
