"""A document that crashes a native library is named, and the run does not hang."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from corpusmill.contract.stage import Stage, Step
from corpusmill.contract.tables import read_column
from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.sources import ingest


def score(job, out):
    if "poison" in read_column(job.path("text"), "text").to_pylist():
        os.kill(os.getpid(), job.settings)


def score_until_signal(project, number, work="score"):
    project.write("data/a.jsonl", ["fine"] * 3)
    project.write("data/b.jsonl", ["fine", "fine", {"id": "the-one", "text": "poison"}, "fine"])
    run = project.run(until="ingest").run
    text = run.pipeline.corpus_after["ingest"].text
    step = Step("score", f"tests.pipeline.test_crashes:{work}", 1, int(number), per_shard={"text": text})
    run.pipeline.graph.add(Stage("score", "", [step]))
    with Workers(2) as workers:
        run_stage(run, "score", workers)


def test_a_crash_in_a_scorer_names_the_document(project):
    with pytest.raises(InputError, match=r"SIGSEGV\) on the document the-one at b.jsonl:3 in source data"):
        score_until_signal(project, signal.SIGSEGV)


def test_a_worker_that_is_killed_is_a_passing_fault(project):
    with pytest.raises(PassingFault, match=r"score, for data/b\.jsonl was ended by SIGKILL"):
        score_until_signal(project, signal.SIGKILL)


def poisoned(function):
    def call(job, *arguments):
        rows_of = ingest.rows_of
        ingest.rows_of = lambda *given: (os.abort() if row[1] == b"poison" else row for row in rows_of(*given))
        return function(job, *arguments)

    return call


read, trace = poisoned(ingest.ingest), poisoned(ingest.trace)


def test_a_crash_in_a_reader_names_the_place(project):
    project.write("data/a.jsonl", ["fine", "fine", "poison", "fine"])
    run = Run.start(project.recipe())
    (step,) = run.stages["ingest"].steps
    here = "tests.pipeline.test_crashes"
    run.pipeline.graph.add(Stage("ingest", "", [replace(step, work=f"{here}:read", trace=f"{here}:trace")]))
    with pytest.raises(InputError, match=r"SIGABRT\) on the record after a.jsonl:2"), Workers(1) as workers:
        run_stage(run, "ingest", workers)


def crash_on_any_text(job, out):
    if any(read_column(job.path("text"), "text").to_pylist()):
        os.abort()


def test_a_library_that_crashes_on_any_text_gets_no_document_blamed(project):
    with pytest.raises(PassingFault, match="no one document is the cause"):
        score_until_signal(project, 0, "crash_on_any_text")


def die_and_leave_a_child(job, out):
    """As a library with a pool of processes may."""
    if not os.fork():
        while out.exists():
            time.sleep(0.1)
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_death_is_noticed_although_the_workers_own_child_lives_on(project):
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(score_until_signal, project, 0, "die_and_leave_a_child")
        try:
            assert isinstance(outcome.exception(60), PassingFault)
        finally:
            shutil.rmtree(project.folder / "store")
