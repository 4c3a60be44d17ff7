"""One run of a recipe. Its state is in the store, so each of its stages may run in another process."""

import logging
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from corpusmill.contract.stage import Output, Stage, Step
from corpusmill.errors import InputError
from corpusmill.pipeline.graph import build_pipeline
from corpusmill.pipeline.results import RunOptions, RunRecord, RunReference, StageResult, read_result
from corpusmill.pipeline.withholding import for_the_store, from_the_store
from corpusmill.recipe_files import read_settings, validate
from corpusmill.store.base import Store, needing_room
from corpusmill.store.blob import Blob
from corpusmill.store.locations import open_store
from corpusmill.store.versions import Versions

log = logging.getLogger(__name__)


class Run:
    def __init__(self, store: Store, record: RunRecord) -> None:
        self.store = store
        self.record = record
        self.base = record.recipe_file.parent
        self.recipe = validate(record.settings, record.recipe_file)
        self.pipeline = build_pipeline(self.recipe, self.base, record.options.from_release)
        self.versions = Versions(store, self.recipe.name)
        self._results: dict[str, StageResult] = {}

    @classmethod
    def start(cls, recipe_file: Path, options: RunOptions | None = None) -> "Run":
        options = options or RunOptions()
        recipe_file = recipe_file.absolute()
        settings = read_settings(recipe_file, options.overrides)
        if not options.train:
            settings.pop("train", None)
        recipe = validate(settings, recipe_file)
        store = recipe.open_store(recipe_file.parent)
        now = datetime.now(UTC)
        record = RunRecord(
            id=f"{now:%Y%m%dT%H%M%S.%f}",
            started=now,
            recipe_file=recipe_file,
            settings=settings,
            options=options,
            last_stage=list(build_pipeline(recipe, recipe_file.parent, options.from_release).graph.stages)[-1],
        )
        run = cls(store, record)
        store.create()
        with needing_room("at the start of the run"):
            store.write(f"runs/{run.recipe.name}/{record.id}/run.json", for_the_store(record))
        return run

    @classmethod
    def open(cls, store: Store, recipe_name: str, run_id: str) -> "Run | None":
        """None if it is gone, or its record or recipe can no longer be read."""
        record = store.read(f"runs/{recipe_name}/{run_id}/run.json")
        try:
            return cls(store, from_the_store(record)) if record else None
        except (ValidationError, InputError) as error:
            log.warning("The run %s cannot be opened: %s", run_id, str(error).partition("\n")[0])
            return None

    @classmethod
    def at(cls, reference: RunReference) -> "Run":
        if run := cls.open(open_store(reference.store), reference.recipe, reference.run):
            return run
        raise InputError(f"This run is gone from the store {reference.store}, or cannot be opened. Start a new one.")

    @classmethod
    def history(cls, store: Store, recipe_name: str) -> Iterator["Run"]:
        """Newest first."""
        for run_id in reversed(store.children(f"runs/{recipe_name}")):
            if run := cls.open(store, recipe_name, run_id):
                yield run

    @property
    def reference(self) -> RunReference:
        return RunReference(store=self.store.root, recipe=self.recipe.name, run=self.record.id)

    @property
    def stages(self) -> Mapping[str, Stage]:
        return self.pipeline.graph.stages

    def step(self, name: str) -> Step | None:
        return next((step for stage in self.stages.values() for step in stage.steps if step.name == name), None)

    @property
    def overrides(self) -> dict[str, Any]:
        """Those that can change the result."""
        return {key: value for key, value in self.record.options.overrides.items() if key != "store"}

    @property
    def makes_candidate(self) -> bool:
        if (release := self.result("release")) and release.published:
            return "/candidate-" in release.published
        overridden = bool(self.overrides) and not self.record.options.publish
        return overridden or self.recipe.sample < 1 or not self.recipe.gates.enforce

    def result(self, stage: str) -> StageResult | None:
        if stage not in self._results and (saved := self._read(self.record.id, stage)):
            self._results[stage] = saved
        return self._results.get(stage)

    def results(self) -> list[StageResult]:
        """Those of the stages that have ended, in the graph's order."""
        return [result for stage in self.stages if (result := self.result(stage))]

    def earlier_result(self, stage: str) -> StageResult | None:
        """The stage's result in the last run before this one that did its work."""
        earlier = [run_id for run_id in self.store.children(f"runs/{self.recipe.name}") if run_id < self.record.id]
        results = (self._read(run_id, stage) for run_id in reversed(earlier))
        return next((result for result in results if result and result.steps), None)

    def track(self, result: StageResult) -> None:
        """Let the stage's later steps see what its earlier ones wrote."""
        self._results[result.name] = result

    def save(self, result: StageResult) -> None:
        self.store.write(f"runs/{self.recipe.name}/{self.record.id}/{result.name}.json", result.model_dump_json())

    def blobs(self, output: Output) -> list[Blob]:
        return [blob for _, blob in self.labelled_blobs(output)]

    def labelled_blobs(self, output: Output) -> Iterator[tuple[str, Blob]]:
        """Each file of an output, with a label that says which part of the sources it comes from."""
        result = self.result(self._stage_of_step[output.step])
        if result is None or output.step not in result.steps:
            raise InputError(
                f"The run {self.record.id} has no result of `{self._stage_of_step[output.step]}`. "
                "Run that stage again, or start a new run."
            )
        prefixes = (f"{output.table}.", f"{output.table}-") if output.table else ""
        for job in result.steps[output.step]:
            blobs = [blob for blob in job.artifact.blobs(self.store) if blob.name.startswith(prefixes)]
            for number, blob in enumerate(blobs, start=1):
                yield f"{job.label} #{number}" if job.label and number > 1 else job.label, blob

    @cached_property
    def _stage_of_step(self) -> dict[str, str]:
        return {step.name: stage.name for stage in self.stages.values() for step in stage.steps}

    def _read(self, run_id: str, stage: str) -> StageResult | None:
        return read_result(self.store, f"runs/{self.recipe.name}/{run_id}/{stage}.json")
