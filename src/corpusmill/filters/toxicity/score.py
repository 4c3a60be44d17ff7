"""One shard's toxicity scores: one for each sentence, and for each document that of its worst sentence."""

from pathlib import Path

import numpy as np

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text, scatter, write_table
from corpusmill.filters.classifier.model import open_for_shard
from corpusmill.filters.classifier.stage import Scoring
from corpusmill.text.spans import sentences, span_texts


def score(job: Job[Scoring], out: Path) -> dict[str, int]:
    texts, column = read_text(job), job.settings.place.column
    classifier, rows = open_for_shard(job, texts, out)
    spans = sentences(texts)
    spans = spans.take(rows[spans.rows])
    scores = classifier.score(span_texts(texts, spans))
    worst = np.zeros(len(texts), np.float32)
    np.maximum.at(worst, spans.rows, scores)
    write_table(out / "spans.parquet", {"row": spans.rows, "start": spans.starts, "end": spans.ends, column: scores})
    write_table(out / "scores.parquet", {column: scatter(worst[rows], rows)})
    return all_passed_on(int(rows.sum()))
