"""Training a two-class fastText model whose scores are calibrated on examples that it did not see."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask
from corpusmill.filters import fasttext
from corpusmill.filters.classifier.examples import Cells, Splitter, gather
from corpusmill.filters.classifier.model import Card
from corpusmill.filters.classifier.report import held_out_report
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.text.hashing import draws

Floats = NDArray[np.float64]

_LABEL = "positive"
_FOLDS = 5
_ENOUGH_HELD_OUT = 300  # of each kind in each language; until then, further folds are tested
_MAX_IMBALANCE = 4
_UNSATURATED = 0.01  # Scales log-odds into the range where a float32 probability still tells them apart.


@dataclass(frozen=True)
class Method:
    split: Splitter
    scores_documents: bool
    """Whether the stage will score whole documents, or pieces like those that it trains on."""


def fit_classifier(job: Job[Fitting], out: Path, method: Method) -> None:
    cells = gather(job, method.split)
    pieces = _in_folds(cells)
    held_out = _cross_validate(pieces, method)
    slope, bias = _calibrate(held_out)
    model = _Linear(pieces).as_fasttext(slope, bias)
    model.note = Card(label=_LABEL, languages=tuple(cells), preparation="units").model_dump_json().encode()
    model.save(out / "model.bin")
    scores = _sigmoid(slope * held_out["logit"].to_numpy() + bias)
    report = held_out_report(job.settings.place.column, held_out.append_column("score", pa.array(scores)))
    (out / "report.json").write_text(json.dumps(report))


def _in_folds(cells: Cells) -> pa.Table:
    """All pieces in one table. A document's pieces share a fold, and each fold has its share of every cell."""
    tables = []
    for language, kinds in cells.items():
        positives = len(kinds["positive"])
        limit = _MAX_IMBALANCE * min(positives, sum(map(len, kinds.values())) - positives)
        for kind, gathered in kinds.items():
            pieces = gathered.slice(0, limit)
            _, documents = np.unique(pieces["document"].to_numpy(), return_inverse=True)
            columns = {"language": language, "kind": kind, "cell": len(tables)}
            for name, value in columns.items():
                pieces = pieces.append_column(name, pa.repeat(value, len(pieces)))
            tables.append(pieces.append_column("fold", pa.array(documents % _FOLDS)))
    return pa.concat_tables(tables).combine_chunks()


def _cross_validate(pieces: pa.Table, method: Method) -> pa.Table:
    """The `logit` that a model fitted without it gives each example, with its `language`, `kind` and `cell`."""
    tested: list[pa.Table] = []
    keys = ["cell", "language", "kind", "document" if method.scores_documents else "hash"]
    for fold in range(_FOLDS):
        held = pieces["fold"].to_numpy() == fold
        if not held.any():
            break
        test = pieces.filter(held)
        logits = _Linear(pieces.filter(~held)).logits(test["text"].combine_chunks())
        # fastText averages over a text's words, so a document's log-odds are the mean of its pieces'.
        means = test.append_column("logit", pa.array(logits)).group_by(keys, use_threads=False)
        tested.append(means.aggregate([("logit", "mean")]).rename_columns({"logit_mean": "logit"}))
        if np.bincount(pa.concat_tables(tested)["cell"]).min() >= _ENOUGH_HELD_OUT:
            break
    return pa.concat_tables(tested)


class _Linear:
    """A trained two-class fastText model is linear: its log-odds are the mean of one weight for each word and pair."""

    def __init__(self, pieces: pa.Table) -> None:
        rows = _balanced_rows(pieces)
        texts, positive = pieces["text"].combine_chunks().take(rows), _is_positive(pieces)[rows]
        size = pc.sum(pc.binary_length(pieces["text"])).as_py()
        self._model = fasttext.train(
            texts,
            (_LABEL if yes else "negative" for yes in positive),
            dim=8,
            wordNgrams=2,
            bucket=min(max(size, 20_000), 2_000_000),
            minCount=1 if size < 5e6 else 2,
            lr=0.3,
            epoch=min(max(100_000 // len(rows), 5), 200),
        )
        native, which = self._model.native, self._model.labels.index(_LABEL)
        outputs = native.get_output_matrix()
        # Summed by NumPy itself, since a BLAS product may round differently on another processor.
        self._weights = (native.get_input_matrix() * (outputs[which] - outputs[1 - which])).sum(axis=1)
        # Every text has one end marker, so its weight is all that the model has learned of length.
        self._weights[native.get_word_id("</s>")] = 0

    def as_fasttext(self, slope: float, bias: float) -> fasttext.Model:
        """The model in one dimension, which is smaller and faster. Adding to every weight adds to their mean."""
        outputs = np.array([[0.5 if label == _LABEL else -0.5] for label in self._model.labels])
        self._model.native.set_matrices((slope * self._weights + bias)[:, None], outputs)
        return self._model

    def logits(self, texts: pa.Array) -> Floats:
        probabilities = self.as_fasttext(_UNSATURATED, 0).probability(texts, _LABEL).astype(np.float64)
        return np.log(probabilities / (1 - probabilities)) / _UNSATURATED


def _balanced_rows(pieces: pa.Table) -> NDArray[np.intp]:
    """The rows to train on, mixed. Within a language each kind is repeated to the same size, so no script is a clue."""
    cells, hashes = pieces["cell"].to_numpy(), pieces["hash"].to_numpy()
    rows, places = [], []
    for language in pieces["language"].unique():
        members = [
            np.flatnonzero(cells == cell) for cell in np.unique(cells[as_mask(pc.equal(pieces["language"], language))])
        ]
        for member in members:
            repeated = np.resize(member, min(max(map(len, members)), _MAX_IMBALANCE * len(member)))
            rounds = (np.arange(len(repeated)) // len(member)).astype(np.uint64)
            rows.append(repeated)
            places.append(draws(hashes[repeated] + rounds, "order"))
    return np.concatenate(rows)[np.argsort(np.concatenate(places), kind="stable")]


def _calibrate(held_out: pa.Table) -> tuple[float, float]:
    """Platt's slope and bias, with every cell weighed alike so that the sizes of the files set no prior."""
    logits, positive, cells = held_out["logit"].to_numpy(), _is_positive(held_out), held_out["cell"].to_numpy()
    weights = 1 / np.bincount(cells)[cells]
    weights *= len(weights) / weights.sum()
    doubt = 1 / (np.where(positive, positive.sum(), (~positive).sum()) + 2)  # keeps a perfect split's slope finite
    targets = np.where(positive, 1 - doubt, doubt)
    features, prior = np.stack([logits, np.ones_like(logits)]), np.array([1.0, 0.0])
    line = np.zeros(2)
    for _ in range(50):  # Newton's method. With few examples, a unit normal prior leaves the model as it was trained.
        scores = _sigmoid(line @ features)
        gradient = features @ (weights * (scores - targets)) + line - prior
        line -= np.linalg.solve(features * (weights * scores * (1 - scores)) @ features.T + np.eye(2), gradient)
    return round(max(float(line[0]), 0.01), 4), round(float(line[1]), 4)


def _is_positive(table: pa.Table) -> Mask:
    return as_mask(pc.equal(table["kind"], "positive"))


def _sigmoid(logits: NDArray[Any]) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float64)
