"""SIGKILL at seeded random points in every stage, each followed by a resumed run.

Runs are forked from this process once it has imported and compiled everything, so that the kills land in the work and
not in start-up. Usage: python -m tests.faults.kills FOLDER KILLS SEED
"""

import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections import Counter
from random import Random

from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.store.folder import FolderStore
from tests.support import Project, demo_sections

FORK = multiprocessing.get_context("fork")


def run_whole(recipe, store, on_stage=lambda stage: None):
    run = Run.start(recipe, RunOptions(overrides={"store": store}))
    for stage in run.stages:
        on_stage(stage)
        run_stage(run, stage, Workers(0))
    return run


def kill_during(stage, delay, recipe):
    """False if the run ended first."""
    reached = FORK.Event()
    process = FORK.Process(target=run_whole, args=(recipe, "killed", lambda name: name == stage and reached.set()))
    process.start()
    while not reached.wait(1):
        assert process.is_alive(), "the run failed by itself"
    time.sleep(delay)
    os.kill(process.pid, signal.SIGKILL)
    process.join()
    return process.exitcode == -signal.SIGKILL


def published(run):
    """Every version is whole, whatever happened."""
    manifests = [run.versions.get(name) for name in run.versions.all_names()]
    for manifest in manifests:
        run.versions.verify(manifest)
    return {manifest.name: manifest.files for manifest in manifests}


def main(folder, kills, seed):
    project, random = Project(folder), Random(seed)
    sections = demo_sections(project) | {
        "ingest": {"shard_mb": 0.2},
        "tokenize": {},
        "train": {"preset": "tiny", "tokens": 20_000},
        "gates": {"enforce": False},
    }
    recipe = project.recipe(**sections)
    run_whole(recipe, "warm-up")
    undisturbed = run_whole(recipe, "undisturbed")
    expected, stages = published(undisturbed), random.sample(undisturbed.results(), len(undisturbed.stages))
    landed = Counter()
    while landed.total() < kills:
        shutil.rmtree(project.folder / "killed", ignore_errors=True)
        target = stages[landed.total() % len(stages)]
        if not kill_during(target.name, random.uniform(0, target.seconds), recipe):
            continue
        store = project.folder / "killed"
        finished = {str(path.parent.relative_to(store)) for path in store.glob("artifacts/*/*/manifest.json")}
        killed = next(Run.history(FolderStore(store), undisturbed.recipe.name))
        assert published(killed).items() <= expected.items()
        resumed = run_whole(recipe, "killed")
        assert published(resumed) == expected, f"after a kill in {target.name}"
        jobs = [job for result in resumed.results() for jobs in result.steps.values() for job in jobs]
        assert {job.artifact.name for job in jobs if job.reused} == finished, f"after a kill in {target.name}"
        landed[next((name for name in killed.stages if not killed.result(name)), "the end")] += 1
    print(f"{kills} kills, in {len(landed)} stages: {dict(landed)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
