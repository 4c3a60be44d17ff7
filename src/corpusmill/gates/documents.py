"""The documents that a user's own suite is run on: all of the release, or a sample that fits in memory."""

import json
from pathlib import Path

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_language, read_table, read_text, write_table
from corpusmill.contract.verdicts import read_kept
from corpusmill.gates.verdict import Observations
from corpusmill.text.hashing import content_hashes, draws

MAX_DOCUMENTS = 200_000
MAX_BYTES = 200_000_000


def choose_share(job: Job[None], out: Path) -> None:
    """It halves, so that it seldom changes as the corpus grows, and the shards' samples are reused."""
    measured = Observations.model_validate_json(job.path("observations").read_bytes()).measurements
    share = 1.0
    while share * (measured["documents"] or 0) > MAX_DOCUMENTS or share * (measured["bytes"] or 0) > MAX_BYTES:
        share /= 2
    (out / "share.json").write_text(json.dumps(share))


def sample_documents(job: Job[None], out: Path) -> None:
    records, text = read_table(job.path("records")), read_text(job)
    language = read_language(job, len(text))
    drawn = draws(content_hashes(records["uid"])[:, 0], "suite") < json.loads(job.path("share").read_bytes())
    documents = records.append_column("text", text).append_column("language", language)
    write_table(out / "documents.parquet", documents.filter(read_kept(job.path("verdicts")) & drawn))
