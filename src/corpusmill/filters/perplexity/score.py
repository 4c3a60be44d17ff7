"""Scoring documents and paragraphs.

Plain perplexity rewards "the the the", a ruler of dashes and a lone "Thank you.", which are easy to predict and worth
nothing. So loops are left out, and a text must have enough fresh word pairs: the share that it lacks is scored as
unknown words. Ordinary text meets neither guard, and gets exactly KenLM's perplexity.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import in_languages, read_text, write_table
from corpusmill.filters.perplexity.model import Model, load_model
from corpusmill.filters.perplexity.repetition import find_repetition
from corpusmill.filters.perplexity.stage import Scoring
from corpusmill.text.buffers import Bytes, Offsets, strings, utf8
from corpusmill.text.indices import batch_bounds
from corpusmill.text.jit import kernel
from corpusmill.text.spans import lines, span_texts

_MIN_FRESH_SHARE = 1 / 3
_MIN_PARAGRAPH_WORDS = 8  # Shorter lines are headings and captions, which perplexity cannot judge.
_CHUNK_BYTES = 1 << 18  # KenLM adds in single precision, which loses whole words over a longer text.
_BATCH_BYTES = 1 << 20  # so that prepared text is still in the CPU's cache when KenLM reads it


class Scores(NamedTuple):
    perplexities: NDArray[np.float64]
    words: NDArray[np.number]


def score(job: Job[Scoring], out: Path) -> dict[str, int]:
    texts, settings = read_text(job), job.settings
    perplexities = np.full(len(texts), np.nan)
    for language, preparation in settings.preparations.items():
        rows = in_languages(job, texts, [language])
        paragraphs = {name: np.empty(0, np.int64) for name in ("row", "start", "end")} | {"perplexity": np.empty(0)}
        if rows.any():
            (file,), pieces = job.inputs[f"model.{language}"], job.inputs.get(f"sentencepiece.{language}")
            model = load_model(file, pieces[0] if pieces else None, preparation, f"perplexity.model.{language}")
            documents = texts if rows.all() else texts.filter(rows)
            scores = score_texts(model, documents, min_words=settings.min_words, plain=settings.plain)
            perplexities[rows] = scores.perplexities
            if settings.paragraphs:
                paragraphs = _score_paragraphs(model, documents, np.flatnonzero(rows), plain=settings.plain)
        if settings.paragraphs:
            write_table(out / f"{settings.paragraph_table(language)}.parquet", paragraphs)
    unscored = np.isnan(perplexities)
    write_table(out / "scores.parquet", {"perplexity": pa.array(perplexities, mask=unscored)})
    return all_passed_on(int((~unscored).sum()))


def score_texts(model: Model, texts: pa.Array, *, min_words: int = 1, plain: bool = False) -> Scores:
    """Each text is one sentence to the model, whatever its line breaks."""
    data, offsets = utf8(texts)
    bounds, owners = _chunk(data, offsets)
    chunks = strings(data, bounds)
    measured = np.empty((4, len(chunks)))
    for first, stop in batch_bounds(bounds[:-1], _BATCH_BYTES):
        prepared = model.prepare(chunks[first:stop])
        repetition = find_repetition(prepared)
        sentences = (prepared if plain else repetition.without_loops).cast(pa.large_binary()).to_pylist()
        measured[0, first:stop] = list(map(model.ngrams.score, sentences))
        measured[1:, first:stop] = repetition.words, repetition.fresh, repetition.looped
    log_probability, words, fresh, looped = (np.bincount(owners, values, len(texts)) for values in measured)
    predicted = words + np.bincount(owners, minlength=len(texts))  # Each chunk ends with </s>.
    if plain:
        return Scores(10 ** (-log_probability / predicted), words)
    cost = -log_probability / (predicted - looped)
    missing = np.maximum(1 - fresh / np.maximum(words * _MIN_FRESH_SHARE, min_words), 0)
    return Scores(10 ** (cost + missing * np.maximum(model.unknown_cost - cost, 0)), words)


def _score_paragraphs(model: Model, documents: pa.Array, rows: Offsets, *, plain: bool) -> dict[str, np.ndarray]:
    spans = lines(documents)
    scores = score_texts(model, span_texts(documents, spans), plain=plain)
    judged = scores.words >= _MIN_PARAGRAPH_WORDS
    spans = spans.take(judged)
    return {
        "row": rows[spans.rows],
        "start": spans.starts,
        "end": spans.ends,
        "perplexity": scores.perplexities[judged],
    }


@kernel
def _chunk(data: Bytes, offsets: Offsets) -> tuple[Offsets, Offsets]:
    """Offsets that also cut long texts, at a space where one is near, and the text that each chunk is from."""
    room = len(offsets) + 2 * len(data) // _CHUNK_BYTES
    bounds, owners = np.zeros(room, np.int64), np.empty(room, np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        while True:
            end = bounds[count] + _CHUNK_BYTES
            if end >= offsets[text + 1]:
                end = offsets[text + 1]
            else:
                nearest = end - 100
                while data[end] > 0x20 and (end > nearest or data[end] & 0xC0 == 0x80):
                    end -= 1
            owners[count], bounds[count + 1] = text, end
            count += 1
            if end == offsets[text + 1]:
                break
    return bounds[: count + 1], owners[:count]
