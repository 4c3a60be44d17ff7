"""Which items of some benchmarks are in a corpus: for the terminal, and as files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contamination.findings import CLEAN, DECISIONS, SUSPECT
from corpusmill.contamination.report import examples, place_of
from corpusmill.contract.stage import Output
from corpusmill.contract.tables import read_column, read_table
from corpusmill.errors import InputError, writing_to
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.steps import Progress
from corpusmill.pipeline.temporary import temporary_run
from corpusmill.pipeline.workers import Workers
from corpusmill.text.display import aligned, excerpt, visible

_STEP = "contamination.report"
_EXCERPT_CHARACTERS = 200


@dataclass(frozen=True)
class Contamination:
    documents: int
    unreadable: dict[str, int]
    """Records that gave no document, and so were not searched, by reason."""
    benchmarks: dict[str, dict[str, Any]]
    items: pa.Table

    @classmethod
    def of(cls, run: Run) -> "Contamination":
        result, ingest = run.result("contamination"), run.result("ingest")
        if not (result and ingest and _STEP in result.reports):
            raise InputError(f"The last run of {run.recipe.name} did not get through a `contamination` stage.")
        report: Any = result.reports[_STEP]
        (decided,), (indexed,) = (run.blobs(Output(step, "items")) for step in (_STEP, "fit_contamination.items"))
        items = read_table(decided.path).add_column(3, "text", read_column(indexed.path, "text"))
        return cls(result.counts["documents_in"], ingest.drops, report["benchmarks"], items)

    def summary(self) -> dict[str, Any]:
        clean = self.items.select(["benchmark", "id"]).filter(pc.equal(self.items["decision"], CLEAN))
        benchmarks = {
            name: {**figures, "clean_items": clean.filter(pc.field("benchmark") == name)["id"].to_pylist()}
            for name, figures in self.benchmarks.items()
        }
        return {"documents": self.documents, "not_documents": self.unreadable, "benchmarks": benchmarks}

    def as_json(self) -> str:
        return json.dumps({**self.summary(), "items": self.items.to_pylist()})

    def write(self, folder: Path) -> None:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            summary = json.dumps(self.summary(), ensure_ascii=False, indent=1)
            (folder / "benchmarks.json").write_text(summary, encoding="utf-8")
            with (folder / "items.jsonl").open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(item, ensure_ascii=False) + "\n" for item in self.items.to_pylist())

    def lines(self, count: int) -> Iterator[str]:
        skipped = ", ".join(f"{number:,} {reason}" for reason, number in self.unreadable.items())
        yield f"Searched {self.documents:,} documents.{skipped and f' Records that gave no document: {skipped}.'}\n"
        rows = [
            [name, f"{found['contaminated_share']:.1%}", *(f"{found[key]:,}" for key in ("items", *DECISIONS))]
            for name, found in self.benchmarks.items()
        ]
        yield from aligned([["benchmark", "contaminated", "items", *DECISIONS], *rows], right=range(1, len(rows[0])))
        for name in self.benchmarks:
            for item in examples(self.items.filter(pc.field("benchmark") == name), count):
                yield from _evidence(item)
        if any(found[SUSPECT] for found in self.benchmarks.values()):
            yield "\nA suspect item has some of its n-grams in the corpus, and no embedding has judged it."


def audit_benchmarks(sections: Mapping[str, Any], workers: Workers, progress: Progress) -> Contamination:
    """Read, clean and search the sources as a run would, in a store that is then deleted."""
    with temporary_run(sections) as run:
        for name in ("fit_contamination", "ingest", "clean", "contamination"):
            run_stage(run, name, workers, progress)
        found = Contamination.of(run)
    if not found.documents:
        reasons = ", ".join(found.unreadable) or "no records"
        raise InputError(f"PATH holds no document to search ({reasons}). Check --text-field and --format.")
    return found


def _evidence(item: dict[str, Any]) -> Iterator[str]:
    scores = ", ".join(f"{key} {item[key]:.2f}" for key in ("coverage", "cosine") if item[key] is not None)
    others = f" and {item['documents'] - 1:,} more" if item["documents"] > 1 else ""
    yield "\n" + visible(f"{item['benchmark']}/{item['id']}: {item['decision']} ({scores}) in {place_of(item)}{others}")
    for label, key in (("item ", "text"), ("found", "matched_text")):
        yield f"  {label}  {visible(excerpt(item[key], _EXCERPT_CHARACTERS))}"
