"""The character-level tokenizer. It is an ordinary tokenizer.json, which a table lookup encodes."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table, write_table
from corpusmill.text.buffers import Bytes, Offsets, decode, utf8
from corpusmill.text.jit import kernel
from corpusmill.tokens.vocabulary import END_TOKEN, Vocabulary

_UNKNOWN_TOKEN = "<|unknown|>"
_CODE_POINTS = sys.maxunicode + 1


def count_shard(job: Job[None], out: Path) -> None:
    counts = np.zeros(_CODE_POINTS, np.int64)
    _count(utf8(read_column(job.path("documents"), "text")).data, counts)
    points = np.flatnonzero(counts)
    write_table(out / "counts.parquet", {"point": points, "count": counts[points]})


def fit(job: Job[int], out: Path) -> None:
    """The alphabet is that of both splits: an unknown token would lose text, and flatter the validation loss."""
    counts = np.zeros(_CODE_POINTS, np.int64)
    for table in map(read_table, job.paths("counts")):
        counts[table["point"].to_numpy()] += table["count"].to_numpy()
    points = np.flatnonzero(counts)
    commonest = points[np.argsort(-counts[points], kind="stable")[: job.settings]]
    # Code point order, so that a refresh with no new character keeps every id, and so every tokenized shard.
    tokens = [END_TOKEN, _UNKNOWN_TOKEN, *map(chr, np.sort(commonest).tolist())]
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, [], unk_token=_UNKNOWN_TOKEN))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens([END_TOKEN, _UNKNOWN_TOKEN])
    tokenizer.save(str(out / "tokenizer.json"))


def is_character_level(definition: Mapping[str, Any]) -> bool:
    model = definition["model"]
    features = ("merges", "byte_fallback", "fuse_unk", "continuing_subword_prefix", "end_of_word_suffix")
    return (
        model.get("type") == "BPE"
        and bool(model.get("unk_token"))
        and not any(map(model.get, (*features, "ignore_merges")))
        and not any(map(definition.get, ("normalizer", "pre_tokenizer")))
        and all(token["special"] for token in definition["added_tokens"])
    )


class CharacterEncoder:
    def __init__(self, ids: Mapping[str, int], vocabulary: Vocabulary) -> None:
        self.end_id = vocabulary.end_id
        self.table = np.full(_CODE_POINTS, vocabulary.unknown_id, vocabulary.dtype)
        for token, number in ids.items():
            if len(token) == 1:
                self.table[ord(token)] = number

    def write(self, texts: pa.Array, file: BinaryIO) -> NDArray[np.int64]:
        data, offsets = utf8(texts)
        tokens, bounds = np.empty(len(data) + len(texts), self.table.dtype), np.zeros_like(offsets)
        _encode(data, offsets, self.table, self.end_id, tokens, bounds)
        file.write(tokens[: bounds[-1]].data)
        return np.diff(bounds)


@kernel
def _count(data: Bytes, counts: NDArray[np.int64]) -> None:
    at = 0
    while at < len(data):
        point, size = decode(data, at)
        counts[np.uint64(point)] += 1
        at += size


@kernel
def _encode(
    data: Bytes, offsets: Offsets, table: NDArray[Any], end_id: int, tokens: NDArray[Any], bounds: Offsets
) -> None:
    written = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            point, size = decode(data, at)
            tokens[np.uint64(written)] = table[np.uint64(point)]
            written += 1
            at += size
        tokens[written] = end_id
        written += 1
        bounds[row + 1] = written
