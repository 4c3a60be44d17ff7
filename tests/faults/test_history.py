"""Neither what earlier runs left in the store, nor tasks that are run out of order, lead to a wrong release."""

import json
import os
import shutil

import pytest

from corpusmill.errors import GateFailed, InputError
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.garbage import garbage
from corpusmill.pipeline.results import RunOptions, StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.store.locations import open_store
from tests.support import Outcome, prose


def task(run, *stages):
    """As Airflow runs them: each opens the run anew."""
    return [run_stage(Run.at(run.reference), stage, Workers(0)) for stage in stages][-1]


def collect(store, keep=None):
    for name in garbage(store, "test", keep):
        store.remove(name)


@pytest.mark.parametrize("record", ["run.json", "ingest.json"])
def test_an_unreadable_record_of_an_earlier_run_stops_nothing(project, record):
    project.write("data/a.jsonl", [prose(1)])
    first = project.run().run
    first.store.write(f"runs/test/{first.record.id}/{record}", '{"steps": ')
    project.write("data/b.jsonl", [prose(2)])
    second = project.run()
    assert next(Run.history(first.store, "test")).record.id == second.run.record.id
    assert sum(bool(run.result("ingest")) for run in Run.history(first.store, "test")) == 1
    collect(first.store)
    assert (second.texts, project.run().computed) == ([prose(1), prose(2)], set())


def test_an_unreadable_record_of_the_run_itself_names_the_stage(project):
    project.write("data/a.jsonl", [prose(1)])
    run = project.run(until="ingest").run
    run.store.write(f"runs/test/{run.record.id}/ingest.json", "")
    with pytest.raises(InputError, match=r"no result of `ingest`.* Run that stage again"):
        task(run, "release")


def test_a_stage_that_was_run_again_on_other_files_is_not_mixed_with_what_followed_it(project):
    project.write("data/a.jsonl", [{"id": "old", "text": prose(1)}])
    run = Run.start(project.recipe(clean={}))
    task(run, "ingest", "clean", "ingest", "release")
    project.write("data/a.jsonl", [{"id": "new", "text": prose(2)}])
    with pytest.raises(InputError, match="`ingest` was run again with another result, and `clean` was not"):
        task(run, "ingest", "release")
    task(run, "clean", "release")
    assert [(row["id"], row["text"]) for row in Outcome(Run.at(run.reference)).documents] == [("new", prose(2))]


def test_marking_a_failed_gate_as_a_success_publishes_nothing(project):
    project.write("data/a.jsonl", [prose(1)])
    run = project.run(until="ingest").run
    run.save(StageResult(name="gate_corpus", error="gate_corpus failed: 1 of 14 expectations."))
    with pytest.raises(GateFailed, match="gate_corpus did not pass"):
        task(run, "release")
    assert run.versions.all_names() == []


def test_a_run_that_a_later_one_overtook_does_not_bring_back_old_documents(project):
    project.write("data/a.jsonl", [prose(1)])
    slow = project.run(until="ingest").run
    project.write("data/a.jsonl", [prose(2)])
    assert project.run().release == "test/v1"
    assert (task(slow, "release").published, slow.versions.latest().name) == ("test/candidate-1", "test/v1")


def test_a_latest_release_that_lost_its_manifest_is_not_taken_for_no_release(project):
    project.write("data/a.jsonl", [prose(1)])
    outcome = project.run()
    (outcome.path / "manifest.json").unlink()
    with pytest.raises(InputError, match=r"v1/manifest\.json is missing"):
        outcome.run.versions.latest()
    shutil.rmtree(outcome.path)
    assert project.run().texts == [prose(1)]


def test_a_damaged_format_marker_is_named(tmp_path):
    (tmp_path / "format.json").write_text("{")
    with pytest.raises(InputError, match=r"format\.json is damaged"):
        open_store(str(tmp_path))


def test_gc_leaves_the_users_own_files_in_a_store_that_is_their_project_folder(project):
    project.write("data/a.jsonl", [prose(1)])
    names = ["checkpoints/best.pt", "artifacts/plots/loss.png", "scratch/notes.txt", "runs/tuning/1/run.json"]
    own = [project.write(name, ["mine"]) for name in names]
    for path in own:
        os.utime(path, (0, 0))
    collect(project.run(store=".").run.store)
    assert [path.exists() for path in own] == [True] * len(names)


def test_gc_spares_the_release_that_a_run_is_training_on(project):
    for number in range(3):
        project.write("data/a.jsonl", [prose(number)])
        project.run()
    run = Run.start(project.recipe(tokenize={}), RunOptions(from_release="v1"))
    collect(run.store, keep=1)
    assert run.versions.names("release") == ["test/v1", "test/v3"]


def test_gc_spares_a_run_that_has_been_at_work_for_weeks(project):
    project.write("data/a.jsonl", [prose(1)])
    slow = project.run(until="ingest").run
    record = slow.record.model_dump(mode="json") | {"started": "2020-01-01T00:00:00Z"}
    slow.store.write(f"runs/test/{slow.record.id}/run.json", json.dumps(record))
    project.run(overrides={"clean": {}})
    collect(slow.store)
    assert task(slow, "release").published == "test/v1"
