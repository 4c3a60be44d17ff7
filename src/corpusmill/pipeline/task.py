"""One job, with all that any process needs to compute it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from corpusmill.contract.stage import Job, Step
from corpusmill.store.artifacts import Artifact, Counts, Identity, build, find
from corpusmill.store.base import Store
from corpusmill.store.blob import Blob


@dataclass(frozen=True)
class Task:
    store: Store
    run: str
    identity: Identity
    step: Step
    job: Job[Any]

    def __str__(self) -> str:
        return f"{self.step.name}, for {self.job.label}" if self.job.label else self.step.name

    @cached_property
    def name(self) -> str:
        """Of its artifact."""
        return self.identity.name

    @cached_property
    def input_bytes(self) -> int:
        return sum(blob.size for blob in self._inputs)

    def compute(self) -> Artifact:
        if not self.step.resumable:
            return self._build(self.job)
        with self.store.checkpoints(self.identity.key) as checkpoints:  # This may have waited for another run.
            return find(self.store, self.name) or self._build(replace(self.job, checkpoints=checkpoints))

    def check_inputs(self) -> None:
        for blob in self._inputs:
            blob.check()

    @property
    def _inputs(self) -> list[Blob]:
        return [blob for blobs in self.job.inputs.values() for blob in blobs]

    def _build(self, job: Job[Any]) -> Artifact:
        return build(self.store, self.identity, self.run, partial(self._work, job))

    def _work(self, job: Job[Any], folder: Path) -> Counts | None:
        try:
            counts: Counts | None = resolve_name(self.step.work)(job, folder)
        except Exception as error:
            self.check_inputs()
            error.add_note(f"In the step {self}.")
            raise
        self.check_inputs()  # Afterwards, so that nothing is cached under the key of bytes that the job did not see.
        return counts
