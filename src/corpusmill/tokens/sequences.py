"""Fixed-length sequences, and a table of the pieces of documents that fill them."""

import os
from bisect import bisect_left, insort
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.tokens.stream import Stream

Integers = NDArray[np.int64]

PIECES = pa.schema(
    {"uid": "string", "copy": "int32", **dict.fromkeys(("offset", "sequence", "start", "tokens"), "int64")}
)


def write_sequences(stream: Stream, out: Path, length: int, *, best_fit: bool) -> dict[str, int]:
    """Returns the counts that show what the packing wastes."""
    vocabulary = stream.vocabulary
    padding = np.array(vocabulary.end_id, vocabulary.dtype).tobytes()
    written = cut_needlessly = 0
    with (
        stream.tokens_file.open("rb") as source,
        (out / f"{stream.split}.sequences.bin").open("wb") as file,
        pq.ParquetWriter(out / f"{stream.split}.pieces.parquet", PIECES, compression="zstd") as writer,
    ):
        for batch in stream.documents("uid", "copy", "start", "tokens"):
            starts, sizes = batch["start"].to_numpy(), batch["tokens"].to_numpy()
            rows, offsets, counts = _cut(sizes, np.zeros_like(starts) if best_fit else starts % length, length)
            origins = starts[rows] + offsets
            places = _fit(counts, length) + -(-written // length) * length if best_fit else origins
            order = np.argsort(places)
            pieces = [
                *batch.select(["uid", "copy"]).take(rows).columns,
                offsets,
                places // length,
                places % length,
                counts,
            ]
            writer.write_table(pa.table(pieces, schema=PIECES).take(order))
            for place, origin, count in np.column_stack([places, origins, counts])[order].tolist():
                file.write(padding * (place - written))
                file.write(os.pread(source.fileno(), count * vocabulary.width, origin * vocabulary.width))
                written = place + count
            cut_needlessly += int(((np.bincount(rows) > 1) & (sizes <= length)).sum())
        file.write(padding * (-written % length))
    sequences = -(-written // length)
    return {
        "length": length,
        "sequences": sequences,
        "padding_tokens": sequences * length - stream.token_count,
        "documents_cut_that_would_fit": cut_needlessly,
    }


def _cut(sizes: Integers, columns: Integers, length: int) -> tuple[Integers, Integers, Integers]:
    """Cuts documents that begin at these columns wherever a sequence ends. Returns the pieces' rows, offsets, sizes."""
    pieces = -(-(columns + sizes) // length)
    rows = np.repeat(np.arange(len(sizes)), pieces)
    edges = (np.arange(len(rows)) - (np.cumsum(pieces) - pieces)[rows]) * length - columns[rows]
    offsets = np.maximum(edges, 0)
    return rows, offsets, np.minimum(edges + length, sizes[rows]) - offsets


def _fit(counts: Integers, length: int) -> Integers:
    """Each piece's position by best fit decreasing: the longest goes first, into the fullest sequence that has room.

    A sequence is named after the piece that opened it. Sorting by that name brings back the shuffled order.
    """
    openers, columns = np.empty_like(counts), np.empty_like(counts)
    open_sequences: list[tuple[int, int]] = []  # (room, opener), sorted
    order = np.argsort(-counts, kind="stable")
    for piece, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        found = bisect_left(open_sequences, (count, -1))
        room, opener = open_sequences.pop(found) if found < len(open_sequences) else (length, piece)
        openers[piece], columns[piece] = opener, length - room
        if room > count:
            insort(open_sequences, (room - count, opener))
    return np.unique(openers, return_inverse=True)[1] * length + columns
