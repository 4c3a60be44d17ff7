"""Fitting a toxicity classifier."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.filters.classifier.training import Method, fit_classifier
from corpusmill.text.buffers import utf8
from corpusmill.text.spans import Spans, sentences


def fit(job: Job[Fitting], out: Path) -> None:
    fit_classifier(job, out, Method(_pieces, scores_documents=False))


def _pieces(texts: pa.Array, kind: str) -> Spans:
    """Every sentence of a harmless text is harmless, but a toxic text's label belongs to the whole of it."""
    if kind != "positive":
        return sentences(texts)
    return Spans(np.arange(len(texts)), np.zeros(len(texts), np.int64), np.diff(utf8(texts).offsets))
