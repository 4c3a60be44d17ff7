"""Drawing the sample."""

from pathlib import Path

import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text, write_table
from corpusmill.contract.verdicts import Verdicts
from corpusmill.text.hashing import content_hashes, draws


def draw(job: Job[dict[str, float]], out: Path) -> dict[str, int]:
    """Blank the text of the others, so that no later stage spends time on it."""
    texts, verdicts = read_text(job), Verdicts.read(job.path("verdicts"))
    left_out = draws(content_hashes(texts)[:, 0], "sample") >= job.settings["sample"]
    verdicts.drop(left_out, "ingest", "not_in_sample")
    write_table(out / "text.parquet", {"text": pc.if_else(left_out, "", texts)})
    counts = verdicts.write(out / "verdicts.parquet")
    del counts["documents_in"]  # The stage's input is still every record.
    return counts
