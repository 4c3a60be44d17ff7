"""One shard's quality scores."""

from pathlib import Path

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text, scatter, write_table
from corpusmill.filters.classifier.model import open_for_shard
from corpusmill.filters.classifier.stage import Scoring


def score(job: Job[Scoring], out: Path) -> dict[str, int]:
    texts = read_text(job)
    classifier, rows = open_for_shard(job, texts, out)
    scores = classifier.score(texts.filter(rows))
    write_table(out / "scores.parquet", {job.settings.place.column: scatter(scores, rows)})
    return all_passed_on(len(scores))
