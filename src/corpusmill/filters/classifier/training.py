"""Fitting a classifier whose scores are calibrated on examples that it did not see."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.reporting import write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import as_mask
from corpusmill.filters.classifier.calibration import fit_line, sigmoid
from corpusmill.filters.classifier.examples import Cells, Splitter, gather
from corpusmill.filters.classifier.linear import LABEL, LinearModel
from corpusmill.filters.classifier.model import Card
from corpusmill.filters.classifier.report import held_out_report
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.text.hashing import draws

_FOLDS = 5
_ENOUGH_HELD_OUT = 300  # Further folds are tested until each language has this many examples of each class.
_MAX_IMBALANCE = 4


@dataclass(frozen=True)
class Method:
    split: Splitter
    scores_documents: bool
    """Whether the stage will score whole documents, or pieces like those that it trains on."""
    presumes_negative: bool = False
    """Whether a text that gives no evidence either way should score low, and not 0.5."""
    invent: Callable[[pa.Array], pa.Array] | None = None
    """Makes further negatives out of one language's prepared ones."""


def fit_classifier(job: Job[Fitting], out: Path, method: Method) -> None:
    cells = {language: _trimmed(kinds) for language, kinds in gather(job, method.split).items()}
    held_out = _cross_validate(cells, method)
    slope, bias = _calibrate(held_out, method.presumes_negative)
    model = _train(cells, method).as_fasttext(slope, bias)
    model.note = Card(label=LABEL, languages=tuple(cells), preparation="units").model_dump_json().encode()
    model.save(out / "model.bin")
    scores = pa.array(sigmoid(slope * held_out["logit"].to_numpy() + bias))
    report = held_out_report(job.settings.place.column, held_out.append_column("score", scores))
    write_report(out, report)


def _trimmed(kinds: dict[str, pa.Table]) -> dict[str, pa.Table]:
    """No kind far outnumbers the smaller class. Each piece gets a `fold`, which it shares with its whole document."""
    positives = len(kinds["positive"])
    limit = _MAX_IMBALANCE * min(positives, sum(map(len, kinds.values())) - positives)
    trimmed = {}
    for kind, pieces in kinds.items():
        _, documents = np.unique(pieces["document"][:limit].to_numpy(), return_inverse=True)
        trimmed[kind] = pieces[:limit].append_column("fold", pa.array(documents % _FOLDS))
    return trimmed


def _train(cells: Cells, method: Method, without_fold: int | None = None) -> LinearModel:
    """Within a language every kind is repeated to the same size, so that the language itself is no clue."""
    texts, positive = [], []
    for kinds in cells.values():
        samples = {
            kind: pieces["text"].filter(pieces["fold"].to_numpy() != without_fold).combine_chunks()
            for kind, pieces in kinds.items()
        }
        samples = {kind: sample for kind, sample in samples.items() if len(sample)}
        if method.invent:
            samples["invented"] = method.invent(samples.get("negative") or samples["prose"])
        largest = max(map(len, samples.values()))
        for kind, sample in samples.items():
            texts.append(sample.take(np.arange(min(largest, 2 * _MAX_IMBALANCE * len(sample))) % len(sample)))
            positive.append(np.full(len(texts[-1]), kind == "positive"))
    order = np.argsort(draws(np.arange(sum(map(len, texts)), dtype=np.uint64), "order"), kind="stable")
    model = LinearModel(pa.concat_arrays(texts).take(order), np.concatenate(positive)[order])
    if method.scores_documents:
        model.forget_length()
    return model


def _cross_validate(cells: Cells, method: Method) -> pa.Table:
    """Examples' `language` and `kind`, and the `logit` that a model trained without them gives them."""
    tested: list[pa.Table] = []
    counts = {(language, positive): 0 for language in cells for positive in (True, False)}
    for fold in range(_FOLDS):
        model = _train(cells, method, without_fold=fold)
        for language, kinds in cells.items():
            for kind, pieces in kinds.items():
                logits = _example_logits(model, pieces.filter(pc.equal(pieces["fold"], fold)), kind, method)
                names = {"language": pa.repeat(language, len(logits)), "kind": pa.repeat(kind, len(logits))}
                tested.append(pa.table(names | {"logit": logits}))
                counts[language, kind == "positive"] += len(logits)
        if min(counts.values()) >= _ENOUGH_HELD_OUT:
            break
    return pa.concat_tables(tested)


def _example_logits(model: LinearModel, pieces: pa.Table, kind: str, method: Method) -> pa.ChunkedArray:
    """As the stage will score them: by the mean of their pieces, or by the worst. Prose is judged by the piece."""
    pooling = "mean" if method.scores_documents else "max"
    scored = pieces.append_column("logit", pa.array(model.logits(pieces["text"].combine_chunks())))
    examples = scored.group_by("hash" if kind == "prose" else "document", use_threads=False)
    return examples.aggregate([("logit", pooling)])[f"logit_{pooling}"]


def _calibrate(held_out: pa.Table, presumes_negative: bool) -> tuple[float, float]:
    """Each class of each language weighs the same, so the sizes of the files set no prior."""
    logits, positive = held_out["logit"].to_numpy(), as_mask(pc.equal(held_out["kind"], "positive"))
    _, languages = np.unique(held_out["language"].to_numpy(), return_inverse=True)
    _, kinds = np.unique(held_out["kind"].to_numpy(), return_inverse=True)
    cells, classes = 3 * languages + kinds, 2 * languages + positive
    weights = 1 / np.maximum(np.bincount(cells)[cells], _ENOUGH_HELD_OUT)  # Prose and comments weigh alike, if ample.
    weights /= np.bincount(classes, weights)[classes]
    if not presumes_negative:
        return fit_line(logits, positive, weights)
    # Such a text has log-odds of 0. It joins the negatives, weighing more where they are few, and scores 1/3 at most.
    blank = weights[~positive].sum() * np.clip(40 / (~positive).sum(), 0.25, 1)
    slope, bias = fit_line(np.append(logits, 0), np.append(positive, False), np.append(weights, blank))
    return slope, min(bias, math.log(1 / 2))
