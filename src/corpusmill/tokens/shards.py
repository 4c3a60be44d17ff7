"""A release shard as tokens: `ids.bin`, and `rows.arrow`, a narrow table that is all that `pack` needs to plan."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.store.blob import Blob
from corpusmill.text.hashing import content_hashes
from corpusmill.text.indices import running_offsets
from corpusmill.tokens.encoder import load_encoder
from corpusmill.tokens.split import split_draws


def tokenize_shard(job: Job[None], out: Path) -> dict[str, int]:
    documents = read_table(job.path("documents"), ["uid", "source", "language", "text"])
    texts = documents["text"]
    with (out / "ids.bin").open("wb", buffering=1 << 18) as file:
        lengths = load_encoder(job.path("tokenizer"), job.path("vocabulary")).write(texts, file)
    rows = {
        **{name: documents[name].cast(pa.string()) for name in ("uid", "source", "language")},
        "text_bytes": pc.binary_length(texts).cast(pa.int64()),
        "tokens": lengths,
        "split_draw": split_draws(texts),
        # The uid tells copies of one text apart, so that the shuffle does not leave them side by side.
        "uid_hash": content_hashes(documents["uid"])[:, 0].copy(),
    }
    feather.write_feather(pa.table(rows).combine_chunks(), out / "rows.arrow", "uncompressed")
    return all_passed_on(len(texts)) | {"tokens": int(lengths.sum())}


def read_rows(blob: Blob) -> pa.Table:
    return feather.read_table(blob.path, memory_map=True, use_threads=False)


def with_ids(rows: pa.Table, ids: Blob, token_width: int) -> pa.Table:
    """The ids are streamed, so that a worker never keeps the shards as well as what it makes of them."""
    bounds = running_offsets(rows["tokens"].to_numpy()) * token_width
    with ids.open() as file:
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(file.read())]
    column = pa.Array.from_buffers(pa.large_binary(), len(rows), buffers)
    column.validate()
    return rows.append_column("ids", column)
