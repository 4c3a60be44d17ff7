"""Fitting a quality classifier. It sees pieces of one size without case or punctuation, so only words can tell."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.filters.classifier.training import Method, fit_classifier
from corpusmill.text.indices import ranges
from corpusmill.text.spans import Spans
from corpusmill.text.units import located_units

_PIECE_UNITS = 64


def fit(job: Job[Fitting], out: Path) -> None:
    fit_classifier(job, out, Method(_even_pieces, scores_documents=True))


def _even_pieces(texts: pa.Array, kind: str) -> Iterator[tuple[str, Spans]]:
    (_, offsets), starts, ends = located_units(texts)
    lengths = np.diff(offsets)
    counts = -(-lengths // _PIECE_UNITS)
    rows, numbers = ranges(np.zeros_like(counts), counts)
    first, after = (offsets[rows] + edge * lengths[rows] // counts[rows] for edge in (numbers, numbers + 1))
    yield kind, Spans(rows, starts[first].astype(np.int64), ends[after - 1].astype(np.int64))
