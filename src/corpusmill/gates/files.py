"""What `gate_input` observes: how well each file, and each source, could be read."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.gates.verdict import EXAMPLES, Evidence, Example, Observations
from corpusmill.text.display import shortened
from corpusmill.text.pii import mask_text

File = dict[str, Any]
"""A row of ingest's `files` table."""


def observe_files(job: Job[None], out: Path) -> None:
    files: list[File] = [row for path in job.paths("files") for row in read_table(path).to_pylist()]
    damaged = sorted((f for f in files if f["rejected"] > 1), key=lambda f: -f["rejected"] / f["records"])
    barren = list(filter(_is_barren, files))
    yielding = {file["source"] for file in files if file["documents"]}
    empty = list(dict.fromkeys(file["source"] for file in files if file["source"] not in yielding))
    of_empty = [file for file in files if file["source"] in empty]

    # Totals are only reported. So a sound new file changes no observation, and the suite is not run again.
    records, rejected = (sum(file[count] for file in files) for count in ("records", "rejected"))
    summary = f"Files: {len(files):,}. Records: {records:,}, of which {rejected:,} rejected."
    write_summary(out, summary)
    measurements: dict[str, float | None] = {
        "rejected_share_of_worst_file": damaged[0]["rejected"] / damaged[0]["records"] if damaged else 0,
        "files_without_documents": len(barren),
        "sources_without_documents": len(empty),
    }
    evidence = {
        "files_without_documents": Evidence(examples=_examples(barren)),
        "sources_without_documents": Evidence(
            examples=_examples(of_empty), note=" ".join(f'Source "{name}" yields nothing.' for name in empty)
        ),
    }
    if damaged:
        worst = damaged[0]
        evidence["rejected_share_of_worst_file"] = Evidence(
            count=(worst["rejected"], worst["records"]),
            examples=_examples(damaged),
            note=f"The worst file is {worst['source']}/{worst['file']}.",
        )
    observations = Observations(measurements=measurements, evidence=evidence)
    (out / "observations.json").write_text(observations.model_dump_json(), encoding="utf-8")


def _is_barren(file: File) -> bool:
    """Among saved pages or notes, one with no text is as ordinary as a blank record in a table."""
    return bool(file["records"] and not file["documents"] and (file["rejected"] or not file["is_one_record"]))


def _examples(files: Sequence[File]) -> list[Example]:
    """Records of the first few files that gave no document: one of each file before a second of any."""
    by_file = []
    for file in files[:EXAMPLES]:
        place = {"source": file["source"], "file": file["file"]}
        examples = [Example(**place, **row, snippet=_cause(row)) for row in file["examples"]]
        by_file.append(examples or [Example(**place, snippet="no records")])
    return [example for turn in zip_longest(*by_file) for example in turn if example][:EXAMPLES]


def _cause(row: dict[str, Any]) -> str:
    """A parser's complaint may quote the record, and nothing has masked that yet."""
    cause = ": ".join(filter(None, [row["reason"], row["detail"]]))
    return shortened(mask_text(cause), 200)
