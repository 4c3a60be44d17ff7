"""Running a stage: its steps, then its gate, then its publication."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from corpusmill.errors import GateFailed, PassingFault
from corpusmill.pipeline.enforcement import enforce_gate
from corpusmill.pipeline.promotion import publish
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.steps import Progress, StepRunner
from corpusmill.pipeline.workers import Workers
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
            for step in stage.steps:
                runner.run_step(step)
            if stage.verdict:
                runner.repairing(partial(enforce_gate, run, stage.verdict, result, approval))
            if stage.publishes:
                runner.repairing(partial(publish, run, stage.publishes, result))
            save()  # Once the store is let go, only this record keeps `gc` off the stage's artifacts.
    except Exception as error:
        result.error = str(error) if isinstance(error, GateFailed) else f"{name} failed: {error}"
        with suppress(OSError, PassingFault):  # The store itself may be what failed.
            save()
        raise
    return result


@contextmanager
def at_work(run: Run, result: StageResult, workers: Workers, progress: Progress) -> Iterator[StepRunner]:
    run.track(result)
    try:
        with run.store.in_use():
            yield StepRunner(run, result, workers, progress)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise PassingFault(
            f"The disk is full, in {result.name}. Nothing is lost: make room, as with `corpusmill gc`, and run again."
        ) from None
