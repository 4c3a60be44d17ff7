"""The documents that a user's own suite is run on: all of the release, or a sample that fits in memory."""

from pathlib import Path

import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import apply_cuts, read_column, read_table, write_table
from corpusmill.contract.verdicts import read_kept
from corpusmill.gates.verdict import Observations
from corpusmill.text.hashing import content_hashes, draws

MAX_DOCUMENTS = 200_000
MAX_BYTES = 200_000_000


def sample_documents(job: Job[None], out: Path) -> None:
    measured = Observations.model_validate_json(job.path("observations").read_bytes()).measurements
    share = min(MAX_DOCUMENTS / (measured["documents"] or 1), MAX_BYTES / (measured["bytes"] or 1))
    texts, cuts, languages = job.paths("text"), job.paths("cuts"), job.paths("language")
    parts = []
    for shard, (path, verdicts) in enumerate(zip(job.paths("records"), job.paths("verdicts"), strict=True)):
        records = read_table(path)
        text = apply_cuts(read_column(texts[shard], "text"), cuts[shard :: len(texts)])
        language = read_column(languages[shard], "language") if languages else pa.nulls(len(text), pa.string())
        chosen = read_kept(verdicts) & (draws(content_hashes(records["uid"])[:, 0], "suite") < share)
        parts.append(records.append_column("text", text).append_column("language", language).filter(chosen))
    write_table(out / "documents.parquet", pa.concat_tables(parts))
