"""An ablation's steps for its held-out text: choose it, keep it apart from every variant, and score models on it."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table, total_bytes, write_table
from corpusmill.errors import InputError
from corpusmill.text.units import Hashed, ngrams, units
from corpusmill.tokens.encoder import load_encoder
from corpusmill.tokens.split import split_draws
from corpusmill.training.data import Tokens

OVERLAP_UNITS = 13
_PASSAGE_CHARACTERS = 1000
_CANDIDATES = 8  # times the text that is wanted, since some will overlap
_FILTER_BITS = 24


def choose(job: Job[tuple[float, int]], out: Path) -> None:
    """Takes a share of the documents and the bytes wanted. Writes passages, with their documents' uids."""
    share, wanted_bytes = job.settings
    chosen = pa.table([[], [], []], schema=pa.schema({"uid": "string", "text": "large_string", "draw": "float64"}))
    for text_file, uid_file in zip(job.paths("text"), job.paths("uids"), strict=True):
        texts, uids = read_column(text_file, "text"), read_column(uid_file, "uid")
        rows = [
            (uids[row].as_py(), passage)
            for row in np.flatnonzero(split_draws(texts) <= share).tolist()
            for passage in _passages(texts[row].as_py())
        ]
        passages = pa.array([passage for _, passage in rows], pa.large_string())
        found = pa.table([[uid for uid, _ in rows], passages, split_draws(passages)], schema=chosen.schema)
        # One that is shorter than an n-gram could not be checked for overlap.
        found = found.filter(np.diff(units(passages).offsets) >= OVERLAP_UNITS)
        chosen = pa.concat_tables([chosen, found]).sort_by([("draw", "ascending"), ("uid", "ascending")])
        chosen = _first_bytes(chosen, wanted_bytes * _CANDIDATES)
    write_table(out / "passages.parquet", chosen)


def set_aside(job: Job[None], out: Path) -> dict[str, int]:
    """Writes a variant's shard without the passages' own documents, and which passages overlap the rest."""
    passages, documents = read_table(job.path("passages")), read_table(job.path("documents"))
    documents = documents.filter(pc.invert(pc.is_in(documents["uid"], passages["uid"].combine_chunks())))
    write_table(out / "documents.parquet", documents)
    wanted, present = _ngrams(passages), _ngrams(documents).hashes
    shift = np.uint64(64 - _FILTER_BITS)
    possible = np.zeros(1 << _FILTER_BITS, np.bool_)
    possible[wanted.hashes >> shift] = True
    shared = np.flatnonzero(np.isin(wanted.hashes, present[possible[present >> shift]]))
    write_table(out / "overlaps.parquet", {"row": np.unique(np.searchsorted(wanted.offsets, shared, "right") - 1)})
    return {"documents_out": len(documents)}


def decontaminate(job: Job[int], out: Path) -> dict[str, int]:
    passages = read_table(job.path("passages"))
    is_clean = np.ones(len(passages), np.bool_)
    for path in job.paths("overlaps"):
        is_clean[read_column(path, "row").to_numpy()] = False
    clean = passages.filter(is_clean)
    clean = _first_bytes(clean.take(np.unique(clean["draw"].to_numpy(), return_index=True)[1]), job.settings)
    if not len(clean):
        raise InputError(
            f"ablate: there is no held-out text. Of {len(passages):,} passages of {OVERLAP_UNITS} words or more, "
            "none is free of overlap with the variants. Give other text with --held-out."
        )
    write_table(out / "clean.parquet", clean)
    size = total_bytes(clean["text"])
    return {"checked": len(passages), "overlapping": int((~is_clean).sum()), "used": len(clean), "text_bytes": size}


def score(job: Job[None], out: Path) -> None:
    from corpusmill.training.evaluation import bits_per_byte, mean_loss
    from corpusmill.training.model import GPT

    texts = read_column(job.path("passages"), "text")
    encoder = load_encoder(job.path("tokenizer"), job.path("vocabulary"))
    stream = out / "held_out.bin"
    with stream.open("wb") as file:
        count = int(encoder.write(texts, file).sum())
    size = total_bytes(texts)
    tokens = Tokens(stream, encoder.vocabulary.dtype, encoder.vocabulary.end_id, count, size)
    model = GPT.load(job.path("config"), job.path("model"))
    loss = mean_loss(model, tokens.spread(count, model.shape.max_position_embeddings, rows=8))
    stream.unlink()
    (out / "score.json").write_text(json.dumps(bits_per_byte(loss, tokens)))


def _passages(text: str) -> Iterator[str]:
    """Runs of whole lines, so that one borrowed sentence does not cost a long document. Only a long line is cut."""
    start = 0
    while start < len(text):
        limit = start + 2 * _PASSAGE_CHARACTERS
        end = text.find("\n", start + _PASSAGE_CHARACTERS, limit) + 1 or limit
        yield text[start:end].strip()
        start = end


def _ngrams(table: pa.Table) -> Hashed:
    return ngrams(units(table["text"]), OVERLAP_UNITS)


def _first_bytes(table: pa.Table, limit: int) -> pa.Table:
    return table[: int(np.searchsorted(np.cumsum(pc.binary_length(table["text"]).to_numpy()), limit)) + 1]
