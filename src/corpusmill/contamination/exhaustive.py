"""Comparing every line of the corpus with every probe, which finds leaks that share no word with their item."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contamination.batches import batches
from corpusmill.contamination.embedding import as_scores, embedder
from corpusmill.contamination.matches import Matches, write_evidence, write_scores
from corpusmill.contamination.sentences import split_sentences
from corpusmill.contamination.stage import EXHAUSTIVE, cosine_column
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import in_languages, read_column, read_text
from corpusmill.text.indices import run_starts
from corpusmill.text.spans import Spans, lines, span_texts

_FEWEST_UNITS = 8  # A heading is near every question on its topic.
_MOST_UNITS = 120  # about as much as a model reads
_PASSAGES_AT_ONCE = 512
_AS_NEAR = 0.03  # A passage counts for its nearest item, and for any that is all but as near.


def embed_probes(job: Job[None], out: Path) -> None:
    texts = read_column(job.path("probes"), "text").to_pylist()
    np.save(out / "vectors.npy", embedder(job, EXHAUSTIVE).embed(texts) if texts else np.empty((0, 0)))


def compare_all(job: Job[tuple[str, ...] | None], out: Path) -> dict[str, int]:
    texts, vectors = read_text(job), np.load(job.path("vectors"), mmap_mode="r")
    searched = in_languages(job, texts, job.settings)
    parts = []
    for rows, batch in batches(texts, searched & bool(len(vectors))):
        found = _passages(batch)
        parts.append(found._replace(rows=rows[found.rows]))
    passages = Spans(*map(np.concatenate, zip(*parts, strict=True)))
    quoted = span_texts(texts, passages)
    pairs, cosines = [np.empty((0, 2), np.int64)], [np.empty(0)]
    for start in range(0, len(quoted), _PASSAGES_AT_ONCE):
        block = embedder(job, EXHAUSTIVE).embed(quoted[start : start + _PASSAGES_AT_ONCE].to_pylist()) @ vectors.T
        is_nearest = block >= block.max(axis=1, keepdims=True) - _AS_NEAR
        pairs.append(np.argwhere(is_nearest) + np.array([start, 0]))
        cosines.append(as_scores(block[is_nearest]))
    (chosen, probes), scores = np.concatenate(pairs).T, np.concatenate(cosines)
    matches = Matches(passages.take(chosen), read_column(job.path("probes"), "item").to_numpy()[probes], scores)
    write_scores(job, out, searched, matches, {cosine_column(EXHAUSTIVE): np.ones(len(scores), np.bool_)})
    write_evidence(out, texts, matches, "cosine", model=pa.repeat(EXHAUSTIVE, len(scores)))
    return {"passages_embedded_exhaustively": len(quoted)}


def _passages(texts: pa.Array) -> Spans:
    """Each line, and a long one in runs of sentences."""
    parts, whole_lines = split_sentences(texts), lines(texts)
    line = np.searchsorted(whole_lines.rows << 32 | whole_lines.starts, parts.rows << 32 | parts.starts, "right")
    units_before = parts.bounds[:-1] - parts.bounds[np.searchsorted(line, line)]
    bounds = np.append(np.flatnonzero(run_starts(line, units_before // _MOST_UNITS)), len(line))
    return parts.passages(bounds[:-1], bounds[1:] - 1).take(np.diff(parts.bounds[bounds]) >= _FEWEST_UNITS)
