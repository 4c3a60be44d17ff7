"""Fitting a toxicity classifier on comments, so that it leaves a corpus's ordinary sentences alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.filters.classifier.training import Method, fit_classifier
from corpusmill.text.buffers import utf8
from corpusmill.text.hashing import draws
from corpusmill.text.indices import running_offsets
from corpusmill.text.spans import Spans, sentences

_LONGEST_COMMENT = 2000  # bytes
_STAND_IN_UNITS = (5, 60)


def fit(job: Job[Fitting], out: Path) -> None:
    fit_classifier(job, out, Method(_pieces, scores_documents=False, presumes_negative=True, invent=_stand_in_prose))


def _pieces(texts: pa.Array, kind: str) -> Iterator[tuple[str, Spans]]:
    """Every sentence of a harmless text is harmless, but a toxic text's label belongs to the whole of it."""
    sizes = np.diff(utf8(texts).offsets)
    if kind == "positive":
        yield kind, Spans(np.arange(len(texts)), np.zeros_like(sizes), sizes)
        return
    spans = sentences(texts)
    # Articles among the negatives count as prose, or their many easy sentences would drown the hard comments.
    prose = (sizes[spans.rows] > _LONGEST_COMMENT) | (kind == "prose")
    yield "prose", spans.take(prose)
    yield "negative", spans.take(~prose)


def _stand_in_prose(negatives: pa.Array) -> pa.Array:
    """Sentences of every length, drawn from the negatives' words.

    Toxic examples are whole comments and harmless ones single sentences, so without these "long" would mean "toxic".
    """
    words = pc.split_pattern(negatives, " ").flatten()
    shortest, longest = _STAND_IN_UNITS
    lengths = shortest + _random_below(longest - shortest, len(negatives), "length")
    offsets = running_offsets(lengths)
    drawn = words.take(_random_below(len(words), offsets[-1], "word"))
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, drawn), pa.scalar(" ", drawn.type))


def _random_below(limit: int, count: int, purpose: str) -> np.ndarray:
    return (draws(np.arange(count, dtype=np.uint64), purpose) * limit).astype(np.int64)
