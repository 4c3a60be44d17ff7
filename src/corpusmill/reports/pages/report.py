"""What the report shows of a run, passed or failed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow.compute as pc

from corpusmill.contract.stage import Output
from corpusmill.errors import InputError
from corpusmill.gates.drift.stage import PROFILE, Profile
from corpusmill.gates.survey import VIEWS, Survey
from corpusmill.gates.verdict import Example
from corpusmill.pipeline.results import JobResult, StageResult
from corpusmill.pipeline.run import Run
from corpusmill.reports.diff import Difference, Release, compare
from corpusmill.reports.explain import Document, locate, read_document
from corpusmill.reports.pages.scores import Panel, score_panels
from corpusmill.reports.shards import Shards
from corpusmill.reports.summary import funnel, model_sample

_CLUSTERS = 8


@dataclass(frozen=True)
class Cluster:
    keeper: Document | None
    """None where it is outside this corpus."""
    size: int
    duplicates: list[dict[str, Any]]


class Report:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.results = run.results()
        self.funnel = funnel(run)
        self.failure = next((result for result in self.results if result.error), None)
        self.published = [result for result in self.results if result.published]
        self.gates = [result for result in self.results if result.verdict]
        self.sample = model_sample(run)
        self.recipe = json.dumps(run.recipe.for_manifest(), indent=2, ensure_ascii=False)
        self.is_finished = len(self.results) == len(run.stages)

    @cached_property
    def shards(self) -> Shards | None:
        try:
            return Shards(self.run)
        except InputError:
            return None

    @property
    def profile(self) -> Profile | None:
        gate = self.run.result("gate_corpus")
        return Profile.model_validate(gate.reports[PROFILE]) if gate and PROFILE in gate.reports else None

    def findings(self, *stages: str) -> Iterator[dict[str, Any]]:
        """The summaries, tables and charts that the steps of these stages wrote."""
        for result in (result for result in self.results if result.name in stages):
            yield from (
                report for step, report in result.reports.items() if isinstance(report, dict) and step != PROFILE
            )
            for step in result.steps:
                # Exhibits quote the corpus, so they are not in the manifest with the reports.
                yield from (json.loads(blob.read()) for blob in self.run.blobs(Output(step, "exhibits")))

    def detector_examples(self) -> Iterator[tuple[str, str, list[Example]]]:
        gate = self.run.result("gate_corpus")
        if gate and "gate_corpus.survey" in gate.steps:
            (blob,) = self.run.blobs(Output("gate_corpus.survey", "survey"))
            for name, view in Survey.model_validate_json(blob.read()).views.items():
                if name != "cleaned":
                    yield from ((detector, VIEWS[name], found) for detector, found in view.examples.items() if found)

    def scores(self) -> list[Panel]:
        selected = self.run.result("select")
        return list(score_panels(self.shards, selected.drops if selected else {})) if self.shards else []

    def clusters(self) -> Iterator[Cluster]:
        if self.shards is None:
            return
        table = self.shards.read_all(["uid", "id", "reason", "duplicate_of", "similarity"])
        table = table.filter(table["duplicate_of"].is_valid())
        sizes = table.group_by("duplicate_of", use_threads=False).aggregate([([], "count_all")])
        for largest in sizes.sort_by([("count_all", "descending")]).slice(0, _CLUSTERS).to_pylist():
            uid = largest["duplicate_of"]
            place = next(locate(self.shards, uid), None)
            duplicates = table.filter(pc.equal(table["duplicate_of"], uid)).slice(0, 4).to_pylist()
            yield Cluster(read_document(self.shards, *place) if place else None, largest["count_all"] + 1, duplicates)

    def change(self) -> Difference | None:
        """From the release that was the latest when this run's gate ran."""
        gate, release = self.run.result("gate_corpus"), self.run.result("release")
        if not (gate and gate.compared_with and release and release.published):
            return None
        names = (gate.compared_with, release.published)
        if not all(map(self.run.versions.get, names)):
            return None
        return compare(*(Release.named(self.run.versions, name) for name in names))

    def files(self) -> list[JobResult]:
        """The jobs that read the sources."""
        ingest = self.run.result("ingest")
        return ingest.steps.get("ingest", []) if ingest else []

    def lineage(self) -> list[tuple[StageResult | None, str, list[str]]]:
        return [(self.run.result(name), name, needs) for name, needs in self.run.pipeline.graph.needs().items()]
