"""The user's files on this machine."""

import os
import shutil
import subprocess
import sys

import pytest

from corpusmill.errors import InputError
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.shares import plan_shares, run_share
from corpusmill.pipeline.workers import Workers
from corpusmill.store.blob import Blob
from corpusmill.store.external import find_model


def test_a_pipe_among_the_sources_is_refused_and_not_waited_for(project):
    project.write("data/a.jsonl", ["text"])
    os.mkfifo(project.folder / "data/b.jsonl")
    command = [sys.executable, "-m", "corpusmill", "run", project.recipe()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "b.jsonl is no regular file" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("pattern", ["data", "data/*/*.jsonl"])
def test_a_folder_that_cannot_be_read_is_not_passed_over(project, pattern):
    as_plain_user = ["unshare", "--user"] if os.geteuid() == 0 else []
    if as_plain_user and (not shutil.which("unshare") or subprocess.run([*as_plain_user, "true"]).returncode):
        pytest.skip("root reads every folder")
    project.write("data/open/a.jsonl", ["text"])
    closed = project.write("data/closed/b.jsonl", ["more"]).parent
    closed.chmod(0)
    recipe = project.recipe(sources=[{"name": "data", "path": pattern}])
    command = [*as_plain_user, sys.executable, "-m", "corpusmill", "check", recipe]
    done = subprocess.run(command, capture_output=True, text=True)
    closed.chmod(0o700)
    assert f"sources.data.path: cannot read {closed}: Permission denied" in done.stderr


def test_a_model_at_an_unknown_kind_of_url_is_refused_without_its_login(tmp_path):
    with pytest.raises(InputError, match=r"cannot fetch ftp://127\.0\.0\.1/lid\.bin: a URL must start with"):
        find_model("ftp://ann:s3cret@127.0.0.1/lid.bin", tmp_path, "language.model", None, None)


def test_a_share_reads_only_its_own_sources_and_a_changed_one_is_noticed(project, monkeypatch):
    def digesting(path, name=None, of=Blob.of):
        read.append(path.name)
        return of(path, name)

    read, here = [], (Workers(0), lambda *_: None)
    for i in range(4):
        project.write(f"data/{i}.jsonl", [f"text {i}"])
    run = Run.start(project.recipe(airflow={"task_mb": 1e-6, "max_tasks": 2}))
    plan = plan_shares(run, "ingest", ["ingest"], *here)
    monkeypatch.setattr(Blob, "of", digesting)
    run_share(Run.at(run.reference), "ingest", plan, 1, *here)
    assert {name for name in read if name.endswith(".jsonl")} == {"1.jsonl", "3.jsonl"}

    before = (source := project.folder / "data/1.jsonl").stat()
    project.write("data/1.jsonl", ["TEXT 1"])
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    jobs = run_stage(Run.at(run.reference), "ingest", *here).steps["ingest"]
    assert len(run.store.children("artifacts/ingest")) == len(jobs) + 1
