"""The scores of labelled documents, and the threshold that parts them best."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.tables import Mask, as_floats, read_column
from corpusmill.errors import InputError
from corpusmill.filters.classifier.metrics import auc
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.reports.calibrate.labels import Labels
from corpusmill.reports.calibrate.scores import Better, Scores, Threshold, Values, threshold_after


@dataclass(frozen=True)
class Labelled:
    values: Values
    keep: Mask
    unscored_lines: list[int]
    """Labels of documents that the run lacks, or did not score."""

    def auc(self, better: Better) -> float:
        return auc(self.values if better == "high" else -self.values, self.keep)

    def best_threshold(self, better: Better) -> Threshold:
        """The one that keeps the largest share of the good, less the share of the bad that it keeps too."""
        sign = -1 if better == "high" else 1
        candidates = np.unique(sign * self.values)
        good, bad = (np.sort(sign * self.values[rows]) for rows in (self.keep, ~self.keep))
        good_kept, bad_kept = (np.searchsorted(side, candidates, "right") for side in (good, bad))
        gain = good_kept * len(bad) - bad_kept * len(good)
        most_lenient = np.flatnonzero(gain == gain.max())[-1]
        return threshold_after(sign * candidates[most_lenient], self.values, better, "from the labels")


def score_labels(labels: Labels, scores: Scores, language: str | None) -> Labelled:
    found = _score_texts(labels, scores) if labels.key == "text" else _look_up(labels, scores)
    values = as_floats(found[scores.column])
    scored = np.isfinite(values)
    rows = scored & (found["language"].to_numpy() == language) if language else scored
    keep = np.array([label.keep for label in labels.labels], np.bool_)[rows]
    if keep.all() or not keep.any():
        where = f" in {language}" if language else ""
        raise InputError(
            f"--labels: a threshold needs documents to keep and documents to drop. {labels.file} has {len(values)} "
            f"labels ({labels.reading}); of those with a `{scores.column}` score{where}, {keep.sum()} say keep and "
            f"{(~keep).sum()} say drop."
        )
    return Labelled(values[rows], keep, [labels.labels[i].line for i in np.flatnonzero(~scored)])


def _look_up(labels: Labels, scores: Scores) -> pa.Table:
    shards, key = scores.shards, labels.key
    names = pa.array([label.document for label in labels.labels], pa.string())
    columns = [key, scores.column, *(["language"] if shards.corpus.language else [])]
    tables = (shards.read(shard, columns) for shard in range(len(shards)))
    found = pa.concat_tables(table.filter(pc.is_in(table[key], names)) for table in tables)
    found = found.filter(found[scores.column].is_valid()).group_by(columns, use_threads=False).aggregate([])
    counts = {entry["values"]: entry["counts"] for entry in found[key].value_counts().to_pylist()}
    for label in labels.labels:
        if counts.get(label.document, 0) > 1:
            raise InputError(
                f"--labels: {labels.file}:{label.line}: several documents have the {key} {label.document!r}. "
                "Name documents by `uid`, or give their `text`."
            )
    return found.take(pc.index_in(names, found[key].combine_chunks()))


class _UnrecordedRun(Run):
    """It shares the store's fitted models, and stays out of the recipe's history."""

    def save(self, result: StageResult) -> None:
        pass


def _score_texts(labels: Labels, scores: Scores) -> pa.Table:
    """Texts need not be in the corpus: they go through the same stages as its documents."""
    last = scores.shards.run
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "labels.jsonl")
        source.write_text("".join(json.dumps({"text": label.document}) + "\n" for label in labels.labels))
        settings = last.record.settings | {"sources": [{"name": "labels", "path": str(source)}], "sample": 1}
        run = _UnrecordedRun(last.store, last.record.model_copy(update={"id": "labels", "settings": settings}))
        needs = run.pipeline.graph.needs()
        outputs = {scores.column: scores.output, "language": scores.shards.corpus.language}
        steps = {output.step for output in outputs.values() if output}
        wanted = {name for name, stage in run.stages.items() if steps & {step.name for step in stage.steps}}
        for name in reversed(needs):
            wanted.update(needs[name] if name in wanted else ())
        for name, stage in run.stages.items():
            if name in wanted and not stage.verdict:
                run_stage(run, name, Workers(0))
    return pa.table(
        {
            column: pa.chunked_array([read_column(blob.path, column) for blob in run.blobs(output)])
            for column, output in outputs.items()
            if output
        }
    )
