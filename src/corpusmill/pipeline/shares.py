"""Spreading a step over many machines.

A share only fills the store. The stage's own task comes afterwards and computes whatever is still missing, so its
result does not depend on how the work was shared, or on whether a share failed to see a file.
"""

import math

from corpusmill.contract.stage import Stage, Step
from corpusmill.pipeline.engine import Progress, at_work
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers


def shared_steps(stage: Stage) -> list[Step]:
    """Those whose jobs grow in number with the corpus."""
    return [step for step in stage.steps if step.counted and not step.resumable and (step.per_shard or step.split)]


def plan_shares(run: Run, stage: str, step: str, workers: Workers, progress: Progress) -> int:
    """Run the stage up to the step, and say in how many shares its missing jobs are worth computing, if any."""
    steps = run.stages[stage].steps
    position = [one.name for one in steps].index(step)
    with at_work(run, StageResult(name=stage), workers, progress) as runner:
        for earlier in steps[:position]:
            runner.run_step(earlier)
        tasks = runner.tasks(steps[position])
        stored = runner.stored(tasks)
        run.save(runner.result.model_copy(update={"name": f"{step}.plan"}))
    missing = [task for task in tasks if task.name not in stored]
    size, limits = sum(task.input_bytes for task in missing), run.recipe.airflow
    count = min(len(missing), math.ceil(size / 1e6 / limits.task_mb), run.recipe.max_tasks)
    return count if count > 1 else 0


def run_share(run: Run, stage: str, step: str, share: int, shares: int, workers: Workers, progress: Progress) -> int:
    """Returns how many jobs the share has."""
    planned, declared = run.result(f"{step}.plan"), run.step(step)
    assert planned
    assert declared
    with at_work(run, planned.model_copy(update={"name": stage}), workers, progress) as runner:
        return len(runner.compute(runner.tasks(declared)[share::shares]))
