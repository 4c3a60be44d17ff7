"""What `gate_input` observes: how well each file, and each source, could be read."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table
from corpusmill.contract.verdicts import read_kept
from corpusmill.gates.verdict import EXAMPLES, Evidence, Example, Observations
from corpusmill.text.display import shortened
from corpusmill.text.pii import mask

File = dict[str, Any]
"""A row of ingest's `files` table."""


def observe_files(job: Job[None], out: Path) -> None:
    files: list[File] = [row for path in job.paths("files") for row in read_table(path).to_pylist()]
    damaged = sorted((f for f in files if f["rejected"] > 1), key=lambda f: -f["rejected"] / f["records"])
    barren = [file for file in files if file["records"] and not file["documents"]]
    yielding = {file["source"] for file in files if file["documents"]}
    empty = list(dict.fromkeys(file["source"] for file in files if file["source"] not in yielding))
    of_empty = [file for file in files if file["source"] in empty]

    measurements: dict[str, float | None] = {
        "files": len(files),
        "records": sum(file["records"] for file in files),
        "rejected_records": sum(file["rejected"] for file in files),
        "rejected_share_of_worst_file": damaged[0]["rejected"] / damaged[0]["records"] if damaged else 0,
        "files_without_documents": len(barren),
        "sources_without_documents": len(empty),
    }
    evidence = {
        "files_without_documents": Evidence(examples=_examples(barren, job)),
        "sources_without_documents": Evidence(
            examples=_examples(of_empty, job), note=" ".join(f'Source "{name}" yields nothing.' for name in empty)
        ),
    }
    if damaged:
        worst = damaged[0]
        evidence["rejected_share_of_worst_file"] = Evidence(
            count=(worst["rejected"], worst["records"]),
            examples=_examples(damaged, job),
            note=f"The worst file is {worst['source']}/{worst['file']}.",
        )
    observations = Observations(measurements=measurements, evidence=evidence)
    (out / "observations.json").write_text(observations.model_dump_json(), encoding="utf-8")


def _examples(files: Sequence[File], job: Job[None]) -> list[Example]:
    """Records of the first few files that gave no document: one of each file before a second of any."""
    found: dict[tuple[str, str], list[dict[str, Any]]] = {(f["source"], f["file"]): [] for f in files[:EXAMPLES]}
    for records, verdicts in zip(job.inputs["records"], job.inputs["verdicts"], strict=True) if found else ():
        dropped = ~read_kept(verdicts.path)
        if not dropped.any():
            continue
        table = read_table(records.path, ["source", "file", "record", "id", "uid"])
        for name in ("reason", "detail"):
            table = table.append_column(name, read_column(verdicts.path, name))
        table = table.filter(dropped)
        for (source, file), rows in found.items():
            of_file = table.filter((pc.field("source") == source) & (pc.field("file") == file))
            # A damaged record says what is wrong with it, which a redirect or a blank one does not.
            for explained in (pc.field("detail").is_valid(), pc.field("detail").is_null()):
                rows += of_file.filter(explained)[:EXAMPLES].to_pylist()

    by_file = []
    for (source, file), rows in found.items():
        telling = [row for row in rows if row["detail"]] or rows
        examples = [Example(**row, snippet=_cause(row)) for row in telling[:EXAMPLES]]
        by_file.append(examples or [Example(source=source, file=file, snippet="no records")])
    return [example for turn in zip_longest(*by_file) for example in turn if example][:EXAMPLES]


def _cause(row: dict[str, Any]) -> str:
    """A parser's complaint may quote the record, and nothing has masked that yet."""
    cause = ": ".join(filter(None, [row["reason"], row["detail"]]))
    return shortened(mask(pa.array([cause]))[0].as_py(), 200)
