"""What a job says about itself: its report, and the counts that it returns."""

import json
from collections.abc import Mapping
from pathlib import Path

NO_SHARDS = {"shards": 0}
"""The counts of a job that only prepares or sums up, and so is not among a stage's shards computed or reused."""


def all_passed_on(documents: int) -> dict[str, int]:
    """The counts of a job that drops nothing."""
    return {"documents_in": documents, "documents_out": documents}


def write_report(out: Path, report: Mapping[str, object]) -> None:
    """It goes into the manifest. The log shows its `summary`, and the HTML report its `tables` and `charts` too."""
    (out / "report.json").write_text(json.dumps(report))


def write_summary(out: Path, *lines: str) -> None:
    write_report(out, {"summary": lines})
