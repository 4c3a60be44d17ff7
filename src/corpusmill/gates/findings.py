"""Each document's hits and counts. They depend on its text alone, so no threshold or limit makes them stale."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import as_mask, read_column, read_text, write_table
from corpusmill.gates.aggregates import compressed_sizes
from corpusmill.gates.detectors import detect
from corpusmill.text.hashing import content_hashes

Patterns = dict[str, str]


def find_in_raw(job: Job[Patterns], out: Path) -> None:
    texts = read_text(job)
    _write_findings(job, texts, np.arange(len(texts)), out)


def find_in_cleaned(job: Job[Patterns], out: Path) -> None:
    """Only in the documents that cleaning changed."""
    texts = read_text(job)
    changed = as_mask(pc.not_equal(texts, read_column(job.path("raw_text"), "text")))
    _write_findings(job, texts.filter(changed), np.flatnonzero(changed), out)


def find_in_cut(job: Job[Patterns], out: Path) -> None:
    """Only in the documents that were cut."""
    rows = np.unique(np.concatenate([read_column(path, "row").to_numpy() for path in job.paths("cuts")]))
    _write_findings(job, read_text(job).take(rows), rows, out)


def _write_findings(job: Job[Patterns], texts: pa.Array, rows: np.ndarray, out: Path) -> None:
    hits, characters = detect(texts, job.settings)
    sampled, compressed = compressed_sizes(texts, read_column(job.path("records"), "record").to_numpy()[rows])
    findings = {
        "row": rows,
        "bytes": pc.binary_length(texts).cast(pa.int64()),
        "sampled_bytes": sampled,
        "compressed_bytes": compressed,
        "hash": content_hashes(texts)[:, 0],
        "characters": characters,
        **{f"hit:{name}": places.astype(np.int32) for name, places in hits.items()},
    }
    write_table(out / "findings.parquet", findings)
