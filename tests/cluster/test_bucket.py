"""Whole runs against a real S3 server, without Airflow."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from corpusmill.errors import InputError
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.shares import Plan, plan_shares, run_share
from corpusmill.pipeline.workers import Workers
from corpusmill.store import bucket as bucket_module
from corpusmill.store.clients import client
from corpusmill.store.locations import open_store
from tests.servers import wait_until
from tests.support import demo_sections, prose

pytestmark = pytest.mark.cluster


def upload(project, bucket, name, texts):
    client(bucket).put_file(str(project.write("upload.jsonl", texts)), f"{bucket}/{name}")


def fetched(project):
    return sorted(path.name for path in (project.folder / ".scratch" / "copies").glob("*/[!.]*"))


def test_a_bucket_gives_the_release_of_a_folder_and_every_command_reads_it(project, bucket, s3, cli):
    sections = demo_sections(project) | {"tokenize": {}, "gates": {"enforce": False}}
    del sections["sources"][1:]  # The articles alone give every stage something to do.
    local = project.run(gated=True, **sections).run.versions
    recipe = project.recipe(**sections | {"store": bucket, "train": {"preset": "tiny", "tokens": 5_000}})
    result = json.loads(cli("run", recipe, "--json", "--workers", 1))
    remote = Run.start(recipe).versions
    for kind in ("candidate", "tokens"):
        assert remote.latest(kind).files == local.latest(kind).files
    remote.store.remove(f"runs/demo/{remote.store.children('runs/demo')[-1]}")
    documents = pq.read_table(result["path"].removeprefix("s3://") + "/documents", filesystem=client(bucket))
    assert len(documents) == local.latest("candidate").counts["documents_out"]

    shutil.rmtree(project.folder / ".scratch")
    assert cli("generate", recipe).strip()
    for command, expected in [
        (["promote", recipe], "demo/v1"),
        (["releases", recipe], "demo/model-1"),
        (["explain", recipe, "en-copy-edited"], "near_d"),
        (["diff", recipe, "candidate-1", "v1"], "demo/v1"),
        (["verify", recipe], "intact"),
        (["export", recipe, "--out", project.folder / "all.jsonl"], f"{len(documents):,} documents"),
        (["report", recipe, "--out", project.folder / "report.html"], "report.html"),
        (["gc", recipe, "--delete"], "Removed"),
    ]:
        assert expected in cli(*command)
    again = json.loads(cli("run", recipe, "--json"))
    assert not any(stage["shards_computed"] for stage in again["stages"])
    stored = client(bucket).cat([key for key in client(bucket).find(bucket) if key.endswith((".json", ".md"))])
    assert not [key for key, content in stored.items() if s3.secret.encode() in content]


def test_a_share_fetches_only_its_own_files_and_the_stage_counts_them_as_computed(project, bucket, cli):
    for i in range(4):
        upload(project, bucket, f"in/{i}.jsonl", [prose(i)])
    settings = {"store": f"{bucket}/store", "sources": [{"name": "data", "path": f"{bucket}/in"}]}
    run = Run.start(project.recipe(**settings, airflow={"task_mb": 1e-6, "max_tasks": 2}))
    assert plan_shares(run, "ingest", ["ingest"], Workers(0), print) == ("ingest", 2)
    assert fetched(project) == []
    assert run_share(run, "ingest", Plan("ingest", 2), 1, Workers(0), print) == 2
    assert fetched(project) == ["1.jsonl", "3.jsonl"]
    cli("gc", project.recipe_file, "--delete")
    assert len(run.store.children("artifacts/ingest")) == 2
    ingest = project.run(**settings).stage("ingest")
    assert (ingest.shards_computed, ingest.shards_reused) == (2, 2)


def test_a_source_file_that_changes_on_s3_is_read_again_and_a_store_below_it_is_no_source(project, bucket):
    for name in "ab":
        upload(project, bucket, f"in/{name}.jsonl", [prose(name)])
    settings = {"store": f"{bucket}/store", "sources": [{"name": "data", "path": bucket}]}
    project.run(**settings)
    upload(project, bucket, "in/b.jsonl", [prose("c")])
    outcome = project.run(**settings)
    assert (outcome.release, outcome.stage("ingest").shards_computed) == ("test/v2", 1)
    assert outcome.texts == [prose("a"), prose("c")]


def test_a_damaged_object_is_noticed_and_built_again(project, bucket):
    project.write("data/a.jsonl", [prose(1), prose(2)])
    first = project.run(store=bucket)
    (text,) = first.run.blobs(first.run.pipeline.corpus_after["ingest"].text)
    client(bucket).pipe_file(text.location, bytes(text.size))
    shutil.rmtree(project.folder / ".scratch")
    assert project.run(store=bucket, clean={}).texts == [prose(1), prose(2)]
    assert text.is_intact()


def test_a_version_without_its_manifest_is_not_listed_and_its_own_run_finishes_it(project, bucket):
    project.write("data/a.jsonl", [prose(1)])
    versions = project.run(store=bucket).run.versions
    versions.store.remove("releases/test/v1/manifest.json")
    assert versions.latest() is None
    assert project.run(store=bucket).release == "test/v1"
    versions.store.remove("releases/test/v1/manifest.json")
    project.write("data/a.jsonl", [prose(2)])
    assert project.run(store=bucket).release == "test/v2"
    assert versions.names("release") == ["test/v2"]


def test_checkpoints_reach_a_machine_that_shares_no_disk(bucket, monkeypatch):
    monkeypatch.setattr(bucket_module, "_SECONDS_BETWEEN_UPLOADS", 0.05)
    store = open_store(bucket)

    def interrupted():
        with store.checkpoints("key") as folder:
            (folder / "weights").write_text("step 7")
            wait_until(lambda: store.children("checkpoints/key"), "the upload")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    with store.checkpoints("key") as folder:
        assert (folder / "weights").read_text() == "step 7"
    assert store.children("checkpoints/key") == []


def test_wrong_credentials_are_bad_input_and_are_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(InputError, match="Give credentials") as raised:
        open_store(bucket)
    assert "mistyped" not in str(raised.value)
