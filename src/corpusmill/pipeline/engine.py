"""Running a stage: its steps, then its gate, then its publication."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile

from corpusmill.contract.stage import Output, Stage
from corpusmill.errors import GateFailed, InputError, PassingFault
from corpusmill.pipeline.enforcement import enforce_gate
from corpusmill.pipeline.promotion import publish
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.steps import Progress, StepRunner
from corpusmill.pipeline.withholding import require_credentials
from corpusmill.pipeline.workers import Workers
from corpusmill.store.base import needing_room
from corpusmill.store.blob import digest_of
from corpusmill.store.versions import Approval

__all__ = ["Progress", "at_work", "run_stage"]


def run_stage(
    run: Run, name: str, workers: Workers, progress: Progress = lambda *_: None, approval: Approval | None = None
) -> StageResult:
    """`approval` lets the run past a gate that fails."""
    stage, result = run.stages[name], StageResult(name=name)
    started, cpu_started = time.monotonic(), time.process_time()

    def save() -> None:
        result.seconds = time.monotonic() - started
        result.cpu_seconds += time.process_time() - cpu_started
        run.save(result)

    try:
        with at_work(run, result, workers, progress) as runner:
            result.basis = _basis(run, stage)
            for step in stage.steps:
                runner.run_step(step)
            result.basis[name] = digest_of([job.artifact.contents for jobs in result.steps.values() for job in jobs])
            if stage.verdict:
                runner.repairing(partial(enforce_gate, run, stage.verdict, result, approval))
            if stage.publishes:
                runner.repairing(partial(publish, run, stage.publishes, result))
            save()  # Once the store is let go, only this record keeps `gc` off the stage's artifacts.
    except Exception as error:
        result.error = str(error) if isinstance(error, GateFailed) else f"{name} failed: {error}"
        with suppress(OSError, InputError, PassingFault):  # The store itself may be what failed.
            save()
        raise
    return result


@contextmanager
def at_work(run: Run, result: StageResult, workers: Workers, progress: Progress) -> Iterator[StepRunner]:
    require_credentials(run.record)
    run.track(result)
    with needing_room(f"in {result.name}"), run.store.in_use():
        yield StepRunner(run, result, workers, progress)


def _basis(run: Run, stage: Stage) -> dict[str, str]:
    """What the stage builds on. In Airflow a person can clear any one task, or mark it as a success."""
    read = {given.step for step in stage.steps for given in step.inputs() if isinstance(given, Output)}
    basis: dict[str, str] = {}
    for earlier in takewhile(lambda other: other is not stage, run.stages.values()):
        is_behind = stage.publishes or any(step.name in read for step in earlier.steps)
        if not (is_behind and (result := run.result(earlier.name))):
            continue
        if result.error and earlier.verdict:
            raise GateFailed(f"{earlier.name} did not pass in this run, so {stage.name} publishes nothing.")
        for name, digest in result.basis.items():
            if basis.setdefault(name, digest) != digest:
                raise InputError(
                    f"`{name}` was run again with another result, and `{earlier.name}` was not. "
                    f"Clear `{name}` with all its downstream tasks, or start a new run."
                )
    return basis
