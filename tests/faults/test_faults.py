"""Whatever goes wrong, nothing is lost, and the release in the end is that of an undisturbed run."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from corpusmill.contract.stage import Output
from corpusmill.errors import PassingFault
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.garbage import garbage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.sources import ingest
from tests.support import Outcome, corpusmill, prose

TEXTS = [prose(i) for i in range(40)]
STAGES = {"clean": {}, "exact_dedup": {}}


@pytest.fixture
def corpus(project):
    for i in range(4):
        project.write(f"data/{i}.jsonl", [*TEXTS[i * 10 : i * 10 + 10], TEXTS[0]])
    return project


def run_with_pauses(recipe, pause):
    """`pause` is called before each stage, as time passes between Airflow's tasks."""
    reference = (run := Run.start(recipe)).reference
    for stage in [name for name in run.stages if not name.startswith("gate_")]:
        run = Run.at(reference)
        pause(run, stage)
        run_stage(run, stage, Workers(0))
    return Outcome(run)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(content)


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_at_random_points(tmp_path, kills):
    command = [sys.executable, "-m", "tests.faults.kills", tmp_path, str(kills), "1"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}  # Threads do not survive a fork.
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert (done.returncode, f"{kills} kills" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink])
@pytest.mark.parametrize("when", ["clean", "exact_dedup", "release"])
def test_artifacts_that_are_damaged_during_a_run_are_built_again(corpus, damage, when):
    def pause(run, stage):
        for path in (corpus.folder / "store/artifacts").glob("*/*/*/*") if stage == when else ():
            damage(path)

    outcome = run_with_pauses(corpus.recipe(**STAGES), pause)
    assert outcome.run.versions.latest().files == corpus.run(store="other", **STAGES).run.versions.latest().files


def test_a_damaged_release_is_never_handed_out_again(corpus):
    first = corpus.run(**STAGES)
    flip_a_bit(first.run.blobs(Output("release.documents", "documents"))[0].path)
    assert "missing or damaged" in corpusmill("verify", corpus.recipe_file).stderr
    second = corpus.run(**STAGES)
    assert (second.release, second.texts) == ("test/v2", TEXTS)


def test_a_file_that_changes_while_it_is_read_is_not_cached_under_its_old_contents(project, monkeypatch):
    def changing(blob, reading, read_rows=ingest.read_rows):
        project.write("data/a.jsonl", ["new"])
        return read_rows(blob, reading)

    project.write("data/a.jsonl", ["old"])
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "read_rows", changing)
        with pytest.raises(PassingFault, match=r"a\.jsonl changed while the run was reading it"):
            project.run()
    project.write("data/a.jsonl", ["old"])
    assert project.run().texts == ["old"]


def test_files_that_change_after_ingest_wait_for_the_next_run(corpus):
    def pause(run, stage):
        if stage == "clean":
            shutil.rmtree(corpus.folder / "data")
            corpus.write("data/0.jsonl", ["new"])

    assert run_with_pauses(corpus.recipe(**STAGES), pause).texts == TEXTS
    assert corpus.run(**STAGES).texts == ["new"]


@pytest.mark.parametrize("store", ["folder", pytest.param("bucket", marks=pytest.mark.cluster)])
def test_two_runs_at_once_make_one_release(corpus, store, request):
    recipe = corpus.recipe(store=request.getfixturevalue("bucket") if store == "bucket" else "store")
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: corpusmill("run", recipe, "--json"), range(2)))
    assert [json.loads(done.stdout)["release"] for done in runs] == ["test/v1"] * 2, [done.stderr for done in runs]
    assert corpusmill("verify", recipe).stdout == "test/v1: all 8 files are intact\n"


def test_gc_during_a_run_takes_nothing_that_it_needs(corpus):
    removed = []

    def collect(run, stage):
        with run.store.in_use(alone=True):
            for name in garbage(run.store, "test", keep=1):
                run.store.remove(name)
                removed.append(name)

    for text in ("first", "second"):
        corpus.write("data/extra.jsonl", [text])
        corpus.run(**STAGES)
    (corpus.folder / "data/extra.jsonl").unlink()
    outcome = run_with_pauses(corpus.recipe(**STAGES), collect)
    assert "releases/test/v1" in removed
    assert (outcome.texts, outcome.stage("ingest").shards_computed) == (TEXTS, 0)
    used = {job.artifact.name for result in outcome.run.results() for jobs in result.steps.values() for job in jobs}
    assert used.isdisjoint(removed)


def on_a_small_disk(project, script):
    """The script gets the command `corpusmill` as "$@"."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("it takes a mount namespace to make a small disk")
    project.recipe(store="disk/store")
    (project.folder / "disk").mkdir()
    command = [*private, "sh", "-c", script, "sh", sys.executable, "-m", "corpusmill"]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def test_gc_makes_room_on_a_disk_too_full_for_another_folder(corpus):
    for text in ("first", "second"):
        corpus.write("data/extra.jsonl", [text])
        corpus.run()
    script = """
        mount -t tmpfs -o nr_inodes=400 tmpfs disk && cp -a store disk || exit
        i=0; while true > disk/$i; do i=$((i + 1)); done
        "$@" run recipe.yaml; echo "status $?"
        "$@" gc recipe.yaml --keep 1 --delete
    """
    done = on_a_small_disk(corpus, script)
    assert ("status 3\nRemoved" in done.stdout, "releases/test/v1" in done.stdout) == (True, True), done.stderr
    assert ("The disk is full" in done.stderr, "Traceback" in done.stderr) == (True, False)


def test_a_full_disk_loses_nothing(corpus):
    script = """
        mount -t tmpfs -o size=64k tmpfs disk || exit
        "$@" run recipe.yaml; echo "status $?"
        mount -o remount,size=64m disk
        "$@" run recipe.yaml --json
    """
    done = on_a_small_disk(corpus, script)
    status, result = done.stdout.splitlines()
    assert (status, "The disk is full" in done.stderr, "Traceback" in done.stderr) == ("status 3", True, False)
    assert json.loads(result)["release"] == "test/v1"
    assert json.loads(result)["stages"][0]["shards_reused"] > 0


@pytest.mark.cluster
def test_a_stage_resumes_once_s3_is_back(corpus, bucket, s3):
    run = Run.start(corpus.recipe(store=bucket))

    def go_down(step, done, total):
        if done == 2:
            s3.stop()

    try:
        with pytest.raises(PassingFault, match=f"cannot reach {bucket}"):
            run_stage(run, "ingest", Workers(0), go_down)
    finally:
        s3.start()
    totals = set()
    run_stage(Run.at(run.reference), "ingest", Workers(0), lambda step, done, total: totals.add(total))
    assert totals == {2}
    assert corpus.run(store=bucket, **STAGES).texts == TEXTS
