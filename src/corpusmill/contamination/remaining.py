"""How much of the release still holds a benchmark item."""

import json
from pathlib import Path

import numpy as np

from corpusmill.contamination.stage import Thresholds
from corpusmill.contract.reporting import NO_SHARDS
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, apply_cuts, read_column, read_side_by_side
from corpusmill.contract.verdicts import read_kept


def measure(job: Job[Thresholds], out: Path) -> dict[str, int]:
    shards, documents, contaminated = len(job.inputs["verdicts"]), 0, 0
    for shard, verdicts in enumerate(job.inputs["verdicts"]):
        kept = read_kept(verdicts.path)
        scores = read_side_by_side([blob.path for blob in job.inputs["scores"][shard::shards]], len(kept))
        over = [np.asarray(scores[column]) >= limit for column, limit in job.settings.by_column.items()]
        flagged = kept & np.logical_or.reduce(over)
        documents += int(kept.sum())
        contaminated += _left_after_cuts(job, shard, flagged) if "index" in job.inputs else int(flagged.sum())
    (out / "measurements.json").write_text(
        json.dumps({"contaminated_share_in_release": contaminated / (documents or 1)})
    )
    return NO_SHARDS


def _left_after_cuts(job: Job[Thresholds], shard: int, flagged: Mask) -> int:
    if not flagged.any():
        return 0
    from corpusmill.contamination.copies import search  # Numba is slow to import, and only cuts need it.
    from corpusmill.contamination.index import Index

    cuts = [blob.path for blob in job.inputs["cuts"][shard :: len(job.inputs["text"])]]
    texts = apply_cuts(read_column(job.inputs["text"][shard].path, "text"), cuts)
    copies, _ = search(Index.load(job.inputs["index"]), texts, flagged)
    return len(np.unique(copies.rows[copies.coverage >= job.settings.coverage]))
