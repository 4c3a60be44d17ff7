"""A rerun does only what changed, and gives what a clean run would."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pkgutil import resolve_name

import pytest

from corpusmill.pipeline import workers
from tests.support import Project, corpusmill, demo_sections, prose

SCORERS = {"language", "heuristics", "perplexity", "quality", "toxicity"}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first"))
    sections = demo_sections(project)
    return project, sections, project.run(gated=True, **sections)


@pytest.fixture
def again(first, project):
    """Reruns in a copy of the first run's folder, which also shows that a store may move."""
    shutil.copytree(first[0].folder, project.folder, dirs_exist_ok=True)
    return lambda **changes: project.run(gated=True, **first[1] | changes)


def test_every_record_is_accounted_for_and_every_planted_fault_is_found(first):
    project, _, outcome = first
    sources = [*project.folder.glob("corpus/*"), *project.folder.glob("stories/*")]
    records = sum(len(path.read_text().splitlines()) for path in sources)
    assert len(outcome.ledger) == len({row["uid"] for row in outcome.ledger}) == records
    assert [row["uid"] for row in outcome.ledger if row["kept"]] == [row["uid"] for row in outcome.documents]
    reasons = {row["id"]: row["reason"] for row in outcome.ledger}
    assert (reasons[None], reasons["de-in-english-file"]) == ("invalid_json", "language_not_kept")
    for language in ("en", "zh"):
        assert reasons[f"{language}-copy-exact"] == "exact_duplicate"
        assert reasons[f"{language}-copy-edited"] == "near_duplicate"
        assert reasons[f"{language}-spam"] == "quality_score"
        assert reasons[f"{language}-shuffled"] == "perplexity_fraction"
        assert reasons[f"{language}-terms"] == "dsir_min"
        assert reasons[f"{language}-leak"] == "contamination_ngram"
        assert reasons[f"{language}-insult"] is None
        assert all(reasons[f"{language}-{number:02d}"] is None for number in range(1, 25))
    text = "".join(outcome.texts)
    assert not [fault for fault in ("-{", "idiot", "白痴") if fault in text]
    assert (text.count("may be copied freely"), text.count("读者可以自由转载")) == (1, 1)


def test_every_declared_function_exists(first):
    steps = [step for stage in first[2].run.stages.values() for step in stage.steps]
    assert len({step.name for step in steps}) == len(steps)
    assert all(callable(resolve_name(name)) for step in steps for name in (step.work, step.split) if name)


def test_a_second_run_computes_nothing_and_makes_no_version(again):
    outcome = again()
    assert (outcome.computed, outcome.release) == (set(), "demo/v1")


def test_a_changed_threshold_reruns_no_scorer_and_the_log_says_what_changed(first, again):
    sections = first[1]
    outcome = again(
        perplexity=sections["perplexity"] | {"keep_fraction": 0.7}, language=sections["language"] | {"min_score": 0.7}
    )
    assert "select" in outcome.computed
    assert all(job.reused for job in outcome.stage("dsir").steps["dsir"])
    assert not {name for name in outcome.computed if name.removeprefix("fit_") in {*SCORERS, "ingest", "clean"}}
    assert any("0.65 → 0.7" in change for change in outcome.stage("select").changes)
    assert outcome.release == "demo/v2"


def test_only_a_new_file_is_read_and_scored_and_the_result_is_a_clean_runs(project, again):
    project.write("corpus/a-new.jsonl", [prose(1), prose(2)])
    outcome = again()
    for stage in ("ingest", *SCORERS):
        assert outcome.stage(stage).shards_computed == 1
    assert not any(name.startswith("fit_") for name in outcome.computed)
    assert outcome.ledger == again(store="clean").ledger


def test_a_changed_file_of_the_same_size_and_time_is_noticed(project):
    path = project.write("data/a.jsonl", ["cat"])
    project.run()
    before = path.stat()
    project.write("data/a.jsonl", ["dog"])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run().texts == ["dog"]


def test_a_deleted_file_leaves_the_release_and_the_others_keep_their_uids(project):
    project.write("data/b.jsonl", ["dog"])
    doomed = project.write("data/a.jsonl", ["cat"])
    before = project.run().documents
    doomed.unlink()
    assert project.run().documents == before[1:]


def test_shards_and_workers_do_not_change_the_result(first, again, monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_WORTH_A_PROCESS", 1)
    outcome = again(ingest={"shard_mb": 0.06}, workers=2)
    assert outcome.stage("ingest").shards_computed > 5
    assert (outcome.documents, outcome.ledger) == (first[2].documents, first[2].ledger)


def test_a_damaged_artifact_is_noticed_and_rebuilt(project):
    project.write("data/a.jsonl", [prose(1)])
    project.run()
    (text,) = (project.folder / "store/artifacts/ingest").glob("*/*/text-*")
    damaged = text.read_bytes().replace(b"The", b"Thy", 1)
    text.chmod(0o644)
    text.write_bytes(damaged)
    assert project.run(clean={}).texts == [prose(1)]


def stopped_at(step, recipe, stop):
    with subprocess.Popen([sys.executable, "-m", "corpusmill", "run", recipe], stderr=subprocess.DEVNULL) as process:
        while not (recipe.parent / "store/artifacts" / step).exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
    return process.returncode


def test_an_interrupted_or_killed_run_resumes_to_the_same_release(first, project):
    recipe = project.recipe(**demo_sections(project))
    assert stopped_at("ingest", recipe, signal.SIGINT) == 130
    assert stopped_at("perplexity", recipe, signal.SIGKILL) == -signal.SIGKILL
    resumed = json.loads(corpusmill("run", recipe, "--json").stdout)
    assert resumed["stages"][0]["shards_computed"] == 0
    files = (
        json.loads((folder / "manifest.json").read_text())["files"]
        for folder in (first[2].path, project.folder / resumed["path"])
    )
    assert next(files) == next(files)
