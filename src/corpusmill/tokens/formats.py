"""The files that Megatron, nanoGPT and llm.c want beside, or in place of, the bare stream."""

import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from corpusmill.tokens.characters import is_character_level
from corpusmill.tokens.stream import Stream

LLMC_FILE_TOKENS = 100_000_000
_MEGATRON_DTYPES = {"uint16": 8, "int32": 4}
_LLMC_MAGIC_AND_VERSION = {"uint16": (20240520, 1), "int32": (20240801, 7)}
_GPT2_VOCABULARY = 50257


def write_megatron(stream: Stream, out: Path) -> None:
    """Each document is one sequence."""
    documents, vocabulary = pq.read_metadata(stream.documents_file).num_rows, stream.vocabulary
    with (out / f"{stream.split}.idx").open("wb") as file:
        file.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, _MEGATRON_DTYPES[vocabulary.dtype], documents, documents + 1))
        for batch in stream.documents("tokens"):
            batch["tokens"].to_numpy().astype("<i4").tofile(file)
        for batch in stream.documents("start"):
            (batch["start"].to_numpy() * vocabulary.width).astype("<i8").tofile(file)
        for first in range(0, documents + 1, 1 << 20):
            np.arange(first, min(first + (1 << 20), documents + 1), dtype="<i8").tofile(file)


def write_nanogpt(stream: Stream, out: Path) -> None:
    """nanoGPT reads the stream as it is, and takes the vocabulary for GPT-2's unless meta.pkl gives its size."""
    if stream.vocabulary.size == _GPT2_VOCABULARY:
        return
    meta: dict[str, object] = {"vocab_size": stream.vocabulary.size}
    definition = json.loads((out / "tokenizer.json").read_bytes())
    if is_character_level(definition):  # Its sampler spells text with these two.
        ids = definition["model"]["vocab"]
        meta |= {"stoi": ids, "itos": {number: token for token, number in ids.items()}}
    (out / "meta.pkl").write_bytes(pickle.dumps(meta, protocol=4))


def write_llmc(stream: Stream, out: Path) -> None:
    total = stream.token_count
    # Files of equal size, since llm.c refuses one that is shorter than a batch.
    files = max(-(-total // LLMC_FILE_TOKENS), 1)
    for number in range(files):
        start, end = total * number // files, total * (number + 1) // files
        header = np.zeros(256, "<i4")
        header[:3] = (*_LLMC_MAGIC_AND_VERSION[stream.vocabulary.dtype], end - start)
        with (out / f"{stream.split}.llmc-{number:05d}.bin").open("wb") as file:
            header.tofile(file)
            for block in stream.blocks(start, end):
                block.tofile(file)
