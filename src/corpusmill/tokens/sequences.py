"""Fixed-length sequences, and a table of the pieces of documents that fill them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.text.indices import batch_bounds, ranges
from corpusmill.text.jit import kernel
from corpusmill.tokens.stream import Stream

Integers = NDArray[np.int64]

PIECES = pa.schema(
    {"uid": "string", "copy": "int32", **dict.fromkeys(("offset", "sequence", "start", "tokens"), "int64")}
)
_BATCH_TOKENS = 1 << 25


def write_sequences(stream: Stream, out: Path, length: int, *, best_fit: bool) -> dict[str, int]:
    """Returns the counts that show what the packing wastes."""
    vocabulary = stream.vocabulary
    written = cut_needlessly = 0
    with (
        (out / f"{stream.split}.sequences.bin").open("wb") as file,
        pq.ParquetWriter(out / f"{stream.split}.pieces.parquet", PIECES, compression="zstd") as writer,
    ):
        for batch in _batches(stream):
            starts, sizes = batch["start"].to_numpy(), batch["tokens"].to_numpy()
            rows, offsets, counts = _cut(sizes, np.zeros_like(starts) if best_fit else starts % length, length)
            origins = starts[rows] + offsets
            places = _fit(counts, length) + written if best_fit else origins
            order = np.argsort(places)
            pieces = [
                *batch.select(["uid", "copy"]).take(rows).columns,
                offsets,
                places // length,
                places % length,
                counts,
            ]
            writer.write_table(pa.table(pieces, schema=PIECES).take(order))
            ids = stream.read(int(starts[0]), int(sizes.sum()))
            if best_fit:
                filled = np.full((places.max() // length + 1) * length - written, vocabulary.end_id, ids.dtype)
                _copy(ids, origins - starts[0], counts, filled, places - written)
                ids = filled
            file.write(ids.data)
            written += len(ids)
            cut_needlessly += int(((np.bincount(rows) > 1) & (sizes <= length)).sum())
        file.write(np.full(-written % length, vocabulary.end_id, vocabulary.dtype).data)
    sequences = -(-written // length)
    return {
        "length": length,
        "sequences": sequences,
        "padding_tokens": sequences * length - stream.token_count,
        "documents_cut_that_would_fit": cut_needlessly,
    }


def _batches(stream: Stream) -> Iterator[pa.RecordBatch]:
    """Runs of documents whose tokens fit in memory."""
    for batch in stream.documents("uid", "copy", "start", "tokens"):
        starts = batch["start"].to_numpy()
        yield from (batch[first:stop] for first, stop in batch_bounds(starts - starts[0], _BATCH_TOKENS))


def _cut(sizes: Integers, columns: Integers, length: int) -> tuple[Integers, Integers, Integers]:
    """Cuts documents that begin at these columns wherever a sequence ends. Returns the pieces' rows, offsets, sizes."""
    pieces = -(-(columns + sizes) // length)
    rows, numbers = ranges(np.zeros_like(pieces), pieces)
    edges = numbers * length - columns[rows]
    offsets = np.maximum(edges, 0)
    return rows, offsets, np.minimum(edges + length, sizes[rows]) - offsets


def _fit(counts: Integers, length: int) -> Integers:
    """Each piece's position by best fit decreasing: the longest goes first, into the fullest sequence that has room.

    A sequence is named after the piece that opened it. Sorting by that name brings back the shuffled order.
    """
    openers, columns = np.empty_like(counts), np.empty_like(counts)
    _best_fit(counts, np.argsort(-counts, kind="stable"), length, openers, columns)
    return np.unique(openers, return_inverse=True)[1] * length + columns


@kernel
def _best_fit(counts: Integers, order: Integers, length: int, openers: Integers, columns: Integers) -> None:
    pieces = len(counts)
    keys = np.empty(pieces, np.int64)  # Each sequence as room * pieces + opener, in ascending order.
    sequences = 0
    for piece in order:
        at = np.searchsorted(keys[:sequences], counts[piece] * pieces)
        if at == sequences:
            keys[at] = length * pieces + piece
            sequences += 1
        room, openers[piece] = divmod(keys[at], pieces)
        columns[piece] = length - room
        key = keys[at] - counts[piece] * pieces
        while at and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key


@kernel
def _copy(source: NDArray[Any], origins: Integers, counts: Integers, target: NDArray[Any], places: Integers) -> None:
    for piece in range(len(counts)):
        for i in range(counts[piece]):
            target[np.uint64(places[piece] + i)] = source[np.uint64(origins[piece] + i)]
