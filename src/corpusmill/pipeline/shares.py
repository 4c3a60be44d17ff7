"""Spreading a step over many machines.

A share only fills the store. The stage's own task comes afterwards and computes whatever is still missing, so its
result does not depend on how the work was shared, or on whether a share failed to see a file.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from corpusmill.contract.stage import Stage, Step
from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.engine import Progress, at_work
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.steps import StepRunner
from corpusmill.pipeline.workers import Workers


class Plan(NamedTuple):
    step: str
    shares: int


def shared_steps(stage: Stage) -> list[str]:
    """Those whose jobs grow in number with the corpus."""
    return [step.name for step in stage.steps if step.counted and not step.resumable and (step.per_shard or step.split)]


def plan_shares(run: Run, stage: str, steps: Sequence[str], workers: Workers, progress: Progress) -> Plan | None:
    """Run the stage up to the first of these steps whose missing jobs are worth several tasks, if there is one."""
    # The stage's first plan starts afresh, so that running it again takes in new files.
    planned = None if steps[0] in shared_steps(run.stages[stage])[:1] else run.result(f"{stage}.plan")
    with _continuing(run, stage, planned, workers, progress) as runner:
        for step in run.stages[stage].steps:
            if step.name in runner.result.steps:
                continue
            if step.name in steps and (shares := _shares_worth(runner, step)) > 1:
                run.save(runner.result.model_copy(update={"name": f"{stage}.plan"}))
                return Plan(step.name, shares)
            if step.name == steps[-1]:
                break
            runner.run_step(step)
    return None


def run_share(run: Run, stage: str, plan: Plan, share: int, workers: Workers, progress: Progress) -> int:
    """Returns how many jobs the share has."""
    step = run.step(plan.step)
    assert step
    with _continuing(run, stage, run.result(f"{stage}.plan"), workers, progress) as runner:
        return len(runner.compute(runner.tasks(step)[share :: plan.shares]))


def _shares_worth(runner: StepRunner, step: Step) -> int:
    tasks = runner.tasks(step)
    stored = runner.stored(tasks)
    missing = [task for task in tasks if task.name not in stored]
    # A file that every job reads, such as a model, counts once.
    sizes = {blob.location: blob.size for task in missing for blobs in task.job.inputs.values() for blob in blobs}
    recipe = runner.run.recipe
    return min(len(missing), math.ceil(sum(sizes.values()) / 1e6 / recipe.airflow.task_mb), recipe.max_tasks)


@contextmanager
def _continuing(
    run: Run, stage: str, planned: StageResult | None, workers: Workers, progress: Progress
) -> Iterator[StepRunner]:
    """From the steps that are done. A failure is recorded as the stage's, so that the report shows it."""
    try:
        with at_work(run, StageResult(name=stage, steps=planned.steps if planned else {}), workers, progress) as runner:
            yield runner
    except Exception as error:
        with suppress(OSError, InputError, PassingFault):  # The store itself may be what failed.
            run.save(StageResult(name=stage, error=f"{stage} failed: {error}"))
        raise
