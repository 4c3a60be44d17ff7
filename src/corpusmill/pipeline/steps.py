"""Running a step: find its jobs in the store, compute the rest, and build again whatever turns out to be damaged."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from corpusmill.contract.stage import Step
from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.crashes import Crash, diagnose
from corpusmill.pipeline.planning import changes, identities, plan_jobs
from corpusmill.pipeline.results import JobResult, StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.task import Task
from corpusmill.pipeline.workers import Workers
from corpusmill.store import artifacts
from corpusmill.store.artifacts import Artifact
from corpusmill.store.blob import Damaged

log = logging.getLogger(__name__)

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
"""Takes a step's name, and how many of how many jobs are done."""


@dataclass
class StepRunner:
    """Adds what it does to a stage's result."""

    run: Run
    result: StageResult
    workers: Workers
    progress: Progress
    _computed: set[str] = field(default_factory=set)
    _rebuilt: set[str] = field(default_factory=set)

    def tasks(self, step: Step) -> list[Task]:
        jobs = self.repairing(partial(plan_jobs, step, self.run))
        planned = zip(identities(step, jobs), jobs, strict=True)
        return [Task(self.run.store, self.run.record.id, identity, step, job) for identity, job in planned]

    def stored(self, tasks: Sequence[Task]) -> dict[str, Artifact]:
        found = self.run.store.each(partial(artifacts.find, self.run.store), [task.name for task in tasks])
        return {artifact.name: artifact for artifact in found if artifact}

    def compute(self, tasks: Sequence[Task]) -> dict[str, Artifact]:
        return self.repairing(partial(self._compute_missing, tasks))

    def run_step(self, step: Step) -> None:
        tasks = self.tasks(step)
        built = self.compute(tasks)
        jobs = self.result.steps[step.name] = [
            JobResult(label=task.job.label, artifact=built[task.name], reused=built[task.name].run != task.run)
            for task in tasks
        ]
        counts: Counter[str] = Counter()
        for job in jobs:
            counts.update(job.artifact.counts)
            shards = job.artifact.counts.get("shards", 1)
            self.result.shards_reused += shards * job.reused
            self.result.shards_computed += shards * (not job.reused)
            if not job.reused and job.artifact.name not in self._computed:  # by another task of this run
                self.result.cpu_seconds += job.artifact.cpu_seconds
        if step.counted:
            self.result.counts.update(counts)
        for report in self.run.blobs(step.output("report")):
            self.result.reports[step.name] = json.loads(self.repairing(report.read))
        self._note_changes(step, [job for job in jobs if not job.reused])

    def repairing(self, action: Callable[[], T]) -> T:
        """Its result, once every damaged artifact that it came upon has been built again."""
        while True:
            try:
                return action()
            except Damaged as damage:
                self._rebuild(str(damage))

    def _compute_missing(self, tasks: Sequence[Task]) -> dict[str, Artifact]:
        built = self.stored(tasks)
        missing = list({task.name: task for task in tasks if task.name not in built}.values())
        if missing:
            self.progress(missing[0].step.name, 0, len(missing))
        try:
            for done, (artifact, cpu_seconds) in enumerate(self.workers.compute(missing), start=1):
                built[artifact.name] = artifact
                self._computed.add(artifact.name)
                self.result.cpu_seconds += cpu_seconds
                self.progress(artifact.identity.step, done, len(missing))
        except Crash as crash:
            log.warning("%s. Looking for the document that causes it.", crash)
            raise diagnose(crash, self.run, self.workers.new_process) from None
        return built

    def _rebuild(self, location: str) -> None:
        name = artifacts.artifact_at(self.run.store, location)
        if location.startswith(self.run.store.location("releases/")):
            raise InputError(f"{location} is missing or damaged. Restore it, or name another release.")
        if name is None:
            raise PassingFault(f"{location} changed while the run was reading it. Run again once it is complete.")
        self.run.store.remove(name)
        step = self.run.step(name.split("/")[1])
        if step is None or location in self._rebuilt:
            raise InputError(f"{location} was damaged, and this run cannot make the same file again. Start a new run.")
        self._rebuilt.add(location)
        log.warning("%s is missing or damaged, so it is built again.", location)
        self.compute(self.tasks(step))

    @cached_property
    def _earlier(self) -> StageResult | None:
        return self.run.earlier_result(self.result.name)

    def _note_changes(self, step: Step, computed: list[JobResult]) -> None:
        earlier = self._earlier if computed else None
        if earlier is None:
            return
        before = {job.label: job.artifact.identity for job in earlier.steps.get(step.name, [])}
        labels: dict[str, list[str]] = {}
        for job in computed:
            labels.setdefault("; ".join(changes(before.get(job.label), job.artifact.identity)), []).append(job.label)
        for change, (first, *others) in labels.items():
            where = f" ({first}{f' and {len(others)} more' if others else ''})" if first else ""
            self.result.changes.append(f"{step.name}{where}: {change}")
