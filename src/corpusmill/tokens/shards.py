"""A release shard as tokens. The file is uncompressed Arrow, so that `pack` can read a column at no cost."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.text.hashing import content_hashes
from corpusmill.tokens.encoder import load_encoder
from corpusmill.tokens.split import split_draws


def tokenize_shard(job: Job[None], out: Path) -> dict[str, int]:
    documents = read_table(job.path("documents"), ["uid", "source", "language", "text"])
    texts = documents["text"]
    tokens, bounds = load_encoder(job.path("tokenizer"), job.path("vocabulary"))(texts)
    buffers = [None, pa.py_buffer(bounds * tokens.itemsize), pa.py_buffer(tokens)]
    table = pa.table(
        {
            **{name: documents[name].cast(pa.string()) for name in ("uid", "source", "language")},
            "text_bytes": pc.binary_length(texts).cast(pa.int64()),
            "tokens": np.diff(bounds),
            "split_draw": split_draws(texts),
            # The uid tells copies of one text apart, so that the shuffle does not leave them side by side.
            "uid_hash": content_hashes(documents["uid"])[:, 0].copy(),
            "ids": pa.Array.from_buffers(pa.large_binary(), len(texts), buffers),
        }
    )
    with pa.ipc.new_file(str(out / "tokens.arrow"), table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return {"documents_in": len(texts), "documents_out": len(texts), "tokens": len(tokens)}


def read_shard(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()
