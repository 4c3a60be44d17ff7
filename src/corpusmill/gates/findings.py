"""Each document's hits and counts. They depend on its text alone, so no threshold or limit makes them stale."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_text, write_table
from corpusmill.gates.aggregates import compressed_sizes
from corpusmill.gates.detectors import detect
from corpusmill.gates.examples import contexts
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.hashing import content_hashes

Patterns = dict[str, str]


def find_in_raw(job: Job[Patterns], out: Path) -> None:
    texts = read_text(job)
    _write_findings(job, texts, _hashes(texts), np.arange(len(texts)), out)


def find_in_cleaned(job: Job[Patterns], out: Path) -> None:
    """Only in the documents that cleaning changed."""
    texts = read_text(job)
    hashes = _hashes(texts)
    rows = np.flatnonzero(hashes != read_column(job.path("raw"), "hash").to_numpy())
    _write_findings(job, texts.take(rows), hashes[rows], rows, out)


def find_in_cut(job: Job[Patterns], out: Path) -> None:
    """Only in the documents that were cut."""
    rows = np.unique(np.concatenate([read_column(path, "row").to_numpy() for path in job.paths("cuts")]))
    texts = read_text(job, rows) if len(rows) else pa.array([], pa.large_string())
    _write_findings(job, texts, _hashes(texts), rows, out)


def _hashes(texts: pa.Array) -> Hashes:
    return content_hashes(texts)[:, 0]


def _write_findings(job: Job[Patterns], texts: pa.Array, hashes: Hashes, rows: Offsets, out: Path) -> None:
    hits, characters = detect(texts, job.settings)
    sampled, compressed = compressed_sizes(texts, read_column(job.path("records"), "record").to_numpy()[rows])
    findings = {
        "row": rows,
        "bytes": pc.binary_length(texts).cast(pa.int64()),
        "sampled_bytes": sampled,
        "compressed_bytes": compressed,
        "hash": hashes,
        "characters": characters,
        **{f"hit:{name}": contexts(texts, places) for name, places in hits.items()},
    }
    write_table(out / "findings.parquet", findings, "none")  # Character counts hardly compress.
