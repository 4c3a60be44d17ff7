"""One job, with all that any process needs to compute it."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from corpusmill.contract.stage import Job, Step
from corpusmill.errors import InputError
from corpusmill.store.artifacts import Artifact, Counts, Identity, artifact_holding, build
from corpusmill.store.blob import Blob
from corpusmill.store.folder import Store


@dataclass(frozen=True)
class Task:
    store: Store
    identity: Identity
    step: Step
    job: Job[Any]

    @property
    def input_bytes(self) -> int:
        return sum(blob.size for blob in self._inputs)

    def compute(self) -> Artifact:
        with self.store.checkpoints(self.identity.key) if self.step.resumable else nullcontext() as checkpoints:
            return build(self.store, self.identity, partial(self._work, replace(self.job, checkpoints=checkpoints)))

    @property
    def _inputs(self) -> list[Blob]:
        return [blob for blobs in self.job.inputs.values() for blob in blobs]

    def _work(self, job: Job[Any], folder: Path) -> Counts | None:
        try:
            counts: Counts | None = resolve_name(self.step.work)(job, folder)
        except Exception as error:
            self._check_inputs()
            error.add_note(f"In the step {self.step.name}{f', for {job.label}' if job.label else ''}.")
            raise
        self._check_inputs()  # Afterwards, so that nothing is cached under the key of bytes that the job did not see.
        return counts

    def _check_inputs(self) -> None:
        for blob in self._inputs:
            if blob.is_intact():
                continue
            if (artifact := artifact_holding(self.store, blob)) is None:
                raise InputError(f"{blob.location} changed while the run was reading it. Start the run again.")
            self.store.remove(artifact)
            raise InputError(f"{blob.location} was damaged and is now removed. A new run will rebuild it.")
