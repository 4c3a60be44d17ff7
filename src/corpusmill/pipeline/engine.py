"""Running a stage: plan each step, compute the jobs that the store lacks, then check its gate and publish."""

import json
import time
from collections import Counter
from collections.abc import Callable

from corpusmill.contract.stage import Step
from corpusmill.errors import GateFailed
from corpusmill.pipeline.enforcement import enforce_gate
from corpusmill.pipeline.planning import changes, identity_of, plan_jobs
from corpusmill.pipeline.promotion import publish
from corpusmill.pipeline.results import JobResult, StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.task import Task
from corpusmill.pipeline.workers import Workers
from corpusmill.store import artifacts
from corpusmill.store.versions import Approval

Progress = Callable[[str, int, int], None]
"""Takes a step's name, and how many of how many jobs are done."""


def run_stage(
    run: Run, name: str, workers: Workers, progress: Progress = lambda *_: None, approval: Approval | None = None
) -> StageResult:
    """`approval` lets the run past a gate that fails."""
    stage, result = run.stages[name], StageResult(name=name)
    started, cpu_started = time.monotonic(), time.process_time()
    run.track(result)
    try:
        with run.store.in_use():
            for step in stage.steps:
                _run_step(step, run, result, workers, progress)
            if stage.verdict:
                enforce_gate(run, stage.verdict, result, approval)
            if stage.publishes:
                publish(run, stage.publishes, result)
            run.save(result)  # Once the lock is gone, only this record keeps `gc` off the stage's artifacts.
    except Exception as error:
        result.error = str(error) if isinstance(error, GateFailed) else f"{name} failed: {error}"
        raise
    finally:
        result.seconds = time.monotonic() - started
        result.cpu_seconds += time.process_time() - cpu_started
        run.save(result)
    return result


def _run_step(step: Step, run: Run, result: StageResult, workers: Workers, progress: Progress) -> None:
    tasks = [Task(run.store, identity_of(step, job), step, job) for job in plan_jobs(step, run)]
    names = [task.identity.name for task in tasks]
    built = {name: artifact for name in names if (artifact := artifacts.find(run.store, name))}
    missing = {name: task for name, task in zip(names, tasks, strict=True) if name not in built}
    if missing:
        _note_changes(step, list(missing.values()), run, result)
        progress(step.name, 0, len(missing))
    for done, (artifact, cpu_seconds) in enumerate(workers.compute(list(missing.values())), start=1):
        built[artifact.name] = artifact
        result.cpu_seconds += cpu_seconds
        progress(step.name, done, len(missing))

    jobs = result.steps[step.name] = [
        JobResult(label=task.job.label, artifact=built[name], reused=name not in missing)
        for name, task in zip(names, tasks, strict=True)
    ]
    counts: Counter[str] = Counter()
    for job in jobs:
        counts.update(job.artifact.counts)
        shards = job.artifact.counts.get("shards", 1)
        result.shards_reused += shards * job.reused
        result.shards_computed += shards * (not job.reused)
    if step.counted:
        result.counts.update(counts)
    for report in run.blobs(step.output("report")):
        result.reports[step.name] = json.loads(report.path.read_bytes())


def _note_changes(step: Step, tasks: list[Task], run: Run, result: StageResult) -> None:
    earlier = run.earlier_result(result.name)
    if earlier is None:
        return
    before = {job.label: job.artifact.identity for job in earlier.steps.get(step.name, [])}
    labels: dict[str, list[str]] = {}
    for task in tasks:
        labels.setdefault("; ".join(changes(before.get(task.job.label), task.identity)), []).append(task.job.label)
    for change, (first, *others) in labels.items():
        where = f" ({first}{f' and {len(others)} more' if others else ''})" if first else ""
        result.changes.append(f"{step.name}{where}: {change}")
