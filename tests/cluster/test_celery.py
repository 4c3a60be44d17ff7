"""Recipes on the Compose file's topology, with two Celery workers that share no disk."""

import json
from functools import partial

import httpx
import pytest

from corpusmill.recipe_files import open_versions
from corpusmill.store.clients import signed_in
from tests.airflow.server import Server, run_path
from tests.cluster.compose import PATIENCE, Cluster
from tests.servers import wait_until
from tests.support import Project, demo_sections, prose

pytestmark = pytest.mark.cluster

FILES = 24


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("recipes"))


@pytest.fixture(scope="module")
def recipes(project):
    """`spread` has a connection to an S3 server of its own. `killed` uses Compose's, through the environment."""
    demo = demo_sections(project)
    (project.folder / "demo.yaml").unlink()
    for i in range(FILES):
        # The padding compresses away, so that `ingest` is the only step worth sharing.
        project.write(f"data/{i:02}.jsonl", [{"text": prose(i), "padding": "x" * 50_000}])
    project.write("stories/copies.jsonl", [{"id": f"copy-{end}", "text": f"{prose(0, 400)} {end}"} for end in "AB"])
    local = {
        "spread": {"sources": [{"name": "stories", "path": "stories"}], "language": demo["language"], "near_dedup": {}},
        "killed": {"sources": [{"name": "data", "path": "data"}]},
    }
    remote = {
        "spread": {"airflow": {"connection": "elsewhere", "task_mb": 0.1, "max_tasks": 2, "retry_seconds": 0}},
        "killed": {"airflow": {"task_mb": 0.8, "retry_seconds": 0}},
    }
    for name, sections in local.items():
        sources = [source | {"path": f"s3://corpus/in/{source['path']}"} for source in sections["sources"]]
        on_s3 = sections | remote[name] | {"name": name, "store": f"s3://corpus/{name}", "sources": sources}
        project.recipe(**on_s3).rename(project.folder / f"{name}.yaml")
    return local


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, project, recipes):
    with Cluster(tmp_path_factory.mktemp("cluster"), project.folder).running() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def airflow(cluster, project):
    return Server(project, cluster.url, cluster.secrets["ADMIN_PASSWORD"], None)


@pytest.fixture(scope="module")
def spread(airflow, project, s3):
    upload(s3.client, project, "stories")
    extra = json.dumps({"endpoint_url": s3.url})
    connection = {"connection_id": "elsewhere", "conn_type": "aws", "login": s3.key, "password": s3.secret}
    airflow.api.post("/connections", json=connection | {"extra": extra}).raise_for_status()
    run = airflow.trigger("spread")
    assert airflow.outcome(run) == "success", all_logs(airflow, run)
    return run


@pytest.fixture(scope="module")
def logs(airflow, spread):
    wait_until(lambda: "spread/v1" in airflow.log(spread, "announce"), "the last task's log to reach S3")
    return all_logs(airflow, spread)


def upload(client, project, folder):
    for file in (project.folder / folder).iterdir():
        client.put_object(Bucket="corpus", Key=f"in/{file.relative_to(project.folder)}", Body=file.read_bytes())


def objects(client, prefix):
    pages = client.get_paginator("list_objects_v2").paginate(Bucket="corpus", Prefix=prefix)
    return {entry["Key"]: entry for page in pages for entry in page.get("Contents", ())}


def read(client, key):
    return client.get_object(Bucket="corpus", Key=key)["Body"].read()


def tasks(airflow, run, **filters):
    return airflow.api.get(f"{run_path(run)}/taskInstances", params={"limit": 100, **filters}).json()["task_instances"]


def all_logs(airflow, run):
    """As the API server shows them."""
    logs = {}
    for task in tasks(airflow, run, state=["success", "failed"]):
        path = f"{run_path(run)}/taskInstances/{task['task_id']}/logs/{task['try_number']}"
        logs[task["task_id"], task["map_index"]] = airflow.api.get(path, params={"map_index": task["map_index"]}).text
    return logs


def assert_same_as_on_one_machine(project, name, sections, environment):
    local = project.run(name=name, **sections).run.versions.latest()
    project.recipe_file.unlink()  # The workers would take it for the DAG's recipe.
    with signed_in(environment):
        assert open_versions(project.folder / f"{name}.yaml").latest().files == local.files


def fetched(cluster, worker):
    return [file.name for file in (cluster.folder / worker).glob("scratch/copies/*/[!.]*") if file.is_file()]


def test_everything_listens_on_loopback_and_asks_for_its_secret(cluster):
    assert cluster.listening() == {"127.0.0.1"}
    get = partial(httpx.get, trust_env=False, timeout=PATIENCE)
    assert get(f"{cluster.url}/api/v2/dags").status_code == 401
    assert get(f"{cluster.s3.meta.endpoint_url}/corpus").status_code == 403


def test_the_release_is_that_of_one_machine_and_is_where_the_connection_says(cluster, spread, project, recipes, s3):
    assert_same_as_on_one_machine(project, "spread", recipes["spread"], s3.environment)
    assert objects(cluster.s3, "spread/") == {}


def test_both_workers_compute_shares(cluster, logs):
    for worker in cluster.workers:
        begun = (cluster.folder / worker).glob("logs/dag_id=spread/*/task_id=*.share/map_index=*")
        shares = [(one.parent.name.partition("=")[2], int(one.name.partition("=")[2])) for one in begun]
        assert any(": computing" in logs[share] for share in shares)
        assert fetched(cluster, worker)


def test_steps_too_small_to_share_cost_no_task(airflow, spread):
    states = {task["task_id"]: task["state"] for task in tasks(airflow, spread)}
    assert states["ingest.share"] == states["announce"] == "success"
    assert states["near_dedup.match.share"] == states["near_dedup.report.plan"] == "skipped"


def test_the_api_server_shows_logs_and_the_report_and_none_holds_a_secret(cluster, airflow, spread, logs, s3):
    assert "share 2 of 2 are in the store" in logs["ingest.share", 1]
    assert not list((cluster.folder / "api-server").glob("logs/dag_id=*"))

    tab = f"{cluster.url}/corpusmill/dags/spread/runs/{spread['dag_run_id']}"
    pages = [airflow.api.get(f"{tab}/{page}") for page in ("report", "releases", "document?q=copy-B")]
    assert [page.status_code for page in pages] == [200] * 3
    assert "spread/v1" in pages[0].text
    assert "near_duplicate" in pages[2].text
    assert httpx.get(f"{tab}/report", trust_env=False, timeout=PATIENCE).status_code == 401

    shown = {
        **{task: log.encode() for task, log in logs.items()},
        **{page.url: page.content for page in pages},
        **{key: read(s3.client, key) for key in objects(s3.client, "spread/")},
        **{key: read(cluster.s3, key) for key in objects(cluster.s3, "airflow-logs/")},
        **{name: cluster.log_file(name).read_bytes() for name in ("api-server", "scheduler", *cluster.workers)},
        "XComs": airflow.api.get(f"{run_path(spread)}/taskInstances/start/xcomEntries/corpusmill_run").content,
    }
    assert b"elsewhere" in shown["XComs"]
    assert "spread/releases/spread/v1/manifest.json" in shown
    secrets = [secret.encode() for secret in (s3.key, s3.secret, *cluster.secrets.values())]
    assert [place for place, content in shown.items() if any(secret in content for secret in secrets)] == []


def test_the_other_worker_finishes_the_share_of_one_that_is_killed(cluster, airflow, project, recipes):
    upload(cluster.s3, project, "data")
    run = airflow.trigger("killed")

    def midway():
        """A worker that has fetched a third source file has finished two."""
        return [name for name in cluster.workers if sum(file[:2].isdigit() for file in fetched(cluster, name)) >= 3]

    cluster.kill(wait_until(midway, "a share to be under way", PATIENCE, pause=0.01)[0])
    finished = objects(cluster.s3, "killed/artifacts/ingest/")
    finished = {key: entry for key, entry in finished.items() if key.endswith("manifest.json")}
    assert 2 <= len(finished) < FILES

    assert airflow.outcome(run) == "success", all_logs(airflow, run)
    assert sorted(task["try_number"] for task in tasks(airflow, run, task_id="ingest.share")) == [1, 2]
    assert objects(cluster.s3, "killed/artifacts/ingest/").items() >= finished.items()
    assert_same_as_on_one_machine(project, "killed", recipes["killed"], cluster.environment("init"))
