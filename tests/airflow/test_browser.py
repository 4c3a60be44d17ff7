"""What users do each week, against `corpusmill up`. SCREENSHOTS names a folder to save pictures in."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from corpusmill.recipe import open_versions
from tests.support import Project, demo_sections, prose

pytestmark = pytest.mark.browser

PATIENCE = 600
HOSTILE = "<script>document.title='pwned'</script><img src=x onerror=alert(1)> \x1b[2J 猫"
NOTIFIER = """
from pathlib import Path
from airflow.sdk import BaseNotifier

class FileNotifier(BaseNotifier):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def notify(self, context):
        Path(self.path).write_text(context["ti"].task_id)
"""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)
    return found


class Server:
    def __init__(self, project, url, password):
        self.project, self.url, self.password = project, url, password
        token = httpx.post(f"{url}/auth/token", json={"username": "admin", "password": password}, timeout=60)
        headers = {"Authorization": f"Bearer {token.json()['access_token']}"}
        self.api = httpx.Client(base_url=f"{url}/api/v2", headers=headers, timeout=60)

    def versions(self, name):
        return open_versions(self.project.folder / f"{name}.yaml")

    def pause(self, dag, paused):
        eventually(lambda: self.api.patch(f"/dags/{dag}", json={"is_paused": paused}).is_success)

    def trigger(self, dag, **conf):
        self.pause(dag, False)
        self.api.post(f"/dags/{dag}/dagRuns", json={"logical_date": None, "conf": conf}).raise_for_status()

    def runs(self, dag):
        return self.api.get(f"/dags/{dag}/dagRuns", params={"order_by": "run_after"}).json()["dag_runs"]

    def ended(self, dag, number):
        return eventually(
            lambda: [r for r in self.runs(dag)[number - 1 : number] if r["state"] in ("success", "failed")]
        )[0]

    def tasks(self, run):
        found = self.api.get(f"/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}/taskInstances").json()
        return {task["task_id"]: task for task in found["task_instances"]}

    def page_of(self, run):
        return f"{self.url}/dags/{run['dag_id']}/runs/{quote(run['dag_run_id'])}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("up"))
    folder = project.folder

    def recipe(name, **sections):
        project.recipe(**sections | {"name": name}).rename(folder / f"{name}.yaml")

    sections = demo_sections(project)
    (folder / "demo.yaml").unlink()
    project.write("corpus/pasted.jsonl", [{"id": "hostile", "text": HOSTILE}])
    recipe("web", **sections | {"clean": {"skip": ["html_tags", "control_characters"]}})
    project.write("feed/1.jsonl", [prose(i) for i in range(100)])
    tell = {"notifier": "notifier.FileNotifier", "arguments": {"path": str(folder / "told")}}
    feed = [{"name": "feed", "path": "feed"}]
    recipe("feed", sources=feed, heuristics={}, schedule="* * * * *", airflow={"on_failure": [tell]})
    project.write("wiki/1.jsonl", ["代数-{zh-cn:域;zh-tw:体}-的性质"])
    after_web = {"assets": ["corpusmill/web"]}
    recipe("wiki", sources=[{"name": "wiki", "path": "wiki"}], airflow={"approval": True}, schedule=after_web)
    dags = folder / ".airflow/dags"
    dags.mkdir(parents=True)
    (dags / "notifier.py").write_text(NOTIFIER)
    shutil.copy(Path(__file__).parents[2] / "docs/examples/own_dags.py", dags)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "corpusmill", "up", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = {}
            while "Password" not in said:
                line = process.stdout.readline()
                assert line
                said[line.partition(":")[0].strip()] = line.partition(":")[2].strip()
            family = psutil.Process(process.pid).children(recursive=True)
            sockets = [one for member in family for one in member.net_connections() if one.status == "LISTEN"]
            assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}
            yield Server(project, said["Address"], said["Password"])
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
    left = psutil.wait_procs(family, 10)[1]
    assert not [member for member in left if member.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def page(server):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(server.url)
        page.fill("input[name=username]", "admin")
        page.fill("input[name=password]", server.password)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "login" not in url)
        yield page
        browser.close()


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder, f"{name}.png"))


def trigger_in_form(server, page, **values):
    page.goto(f"{server.url}/dags/web")
    page.get_by_test_id("trigger-dag-button").click()
    if values:
        page.get_by_role("button", name="Thresholds").click()
    for name, value in values.items():
        page.fill(f"[name=element_{name}]", str(value))
    picture(page, "form")
    page.get_by_test_id("trigger-dag-submit").click()


def test_trigger_diagnose_and_fix(server, page):
    for follower in ("web", "follow_web", "wiki"):
        server.pause(follower, False)
    trigger_in_form(server, page, quality_min_score=1)
    failed = server.ended("web", 1)
    gate = server.tasks(failed)["gate_corpus"]
    assert (failed["state"], gate["state"], gate["try_number"]) == ("failed", "failed", 1)
    assert server.versions("web").all_names() == []

    page.goto(f"{server.page_of(failed)}/tasks/gate_corpus")
    expect(page.get_by_text("quality_score").first).to_be_visible()
    picture(page, "log")

    page.goto(server.page_of(failed))
    page.get_by_role("link", name="Report").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_text("quality.min_score = 1")).to_be_visible()
    expect(report.locator("pre.failure")).to_contain_text("Nothing was published")
    picture(page, "failed-report")
    for query, shown in (("zh-01", "Dropped at select: quality_score"), ("hostile", HOSTILE.replace("\x1b", "\\x1b"))):
        report.get_by_role("searchbox").fill(query)
        report.get_by_role("button", name="Look up").click()
        expect(report.locator("main")).to_contain_text(shown)
    expect(report.locator("script, img")).to_have_count(0)

    trigger_in_form(server, page)
    fixed = server.ended("web", 2)
    assert fixed["state"] == "success"
    page.goto(f"{server.page_of(fixed)}/plugin/corpusmill-report")
    expect(report.locator("main")).to_contain_text("Published web/v1")
    picture(page, "report")
    report.get_by_role("link", name="zh-copy-edited").click()
    expect(report.locator(".document ins")).to_have_text("一个月")
    picture(page, "document")
    report.get_by_role("link", name="Releases").click()
    expect(report.get_by_role("row").filter(has_text="web/v1")).to_contain_text("latest")
    stages = {stage["name"]: stage for stage in server.versions("web").latest().stages}
    assert stages["release"]["counts"]["documents_out"] > 40


def test_the_pages_need_the_login(server):
    run = quote(server.ended("web", 2)["dag_run_id"])
    for page in ("report", "releases", "document?q=zh-01"):
        url = f"{server.url}/corpusmill/dags/web/runs/{run}/{page}"
        assert (httpx.get(url, timeout=60).status_code, server.api.get(url).status_code) == (401, 200)


def test_other_dags_follow_the_release(server):
    run = server.ended("follow_web", 1)
    xcom = f"/dags/follow_web/dagRuns/{quote(run['dag_run_id'])}/taskInstances/use_release/xcomEntries/return_value"
    assert server.api.get(xcom).json()["value"].startswith("web/v1 has ")


def test_a_failed_gate_waits_for_approval_and_the_manifest_records_it(server, page):
    (run,) = eventually(lambda: server.runs("wiki"))
    eventually(lambda: server.tasks(run)["gate_corpus"]["state"] == "awaiting_input")
    page.goto(f"{server.page_of(run)}/tasks/gate_corpus/required_actions")
    expect(page.get_by_text("wiki_variant_markup").first).to_be_visible()
    page.fill("[name=element_reason]", "the markup is the subject")
    picture(page, "approval")
    page.get_by_role("button", name="Approve").click()
    assert server.ended("wiki", 1)["state"] == "success"
    (approval,) = server.versions("wiki").latest().approvals
    assert (approval.of, approval.by, approval.reason) == ("gate_corpus", "admin", "the markup is the subject")


def test_a_candidate_is_announced_only_once_it_is_promoted(server):
    server.pause("wiki", True)
    server.trigger("web", near_dedup_threshold=0.99)
    assert server.tasks(server.ended("web", 3))["announce"]["state"] == "skipped"
    assert (server.versions("web").latest().name, len(server.runs("follow_web"))) == ("web/v1", 1)
    server.trigger("web_promote", reason="edited copies are wanted")
    assert server.ended("follow_web", 2)["state"] == "success"
    latest = server.versions("web").latest()
    assert (latest.name, latest.overrides) == ("web/v2", {"near_dedup.threshold": 0.99})


def test_a_schedule_picks_up_a_new_file_and_stops_at_a_bad_one(server):
    def add(name, texts):
        server.project.write("incoming.jsonl", texts).rename(server.project.folder / "feed" / name)

    versions = server.versions("feed")
    server.pause("feed", False)
    eventually(lambda: versions.get("feed/v1"))
    add("2.jsonl", [prose(i) for i in range(100, 120)])
    assert eventually(lambda: versions.get("feed/v2")).counts["records"] == 120
    add("3.jsonl", [f"Error {i}: please sign in." for i in range(120)])
    (run, *_) = eventually(lambda: [run for run in server.runs("feed") if run["state"] == "failed"])
    server.pause("feed", True)
    assert run["run_type"] == "scheduled"
    log = server.api.get(f"/dags/feed/dagRuns/{quote(run['dag_run_id'])}/taskInstances/gate_corpus/logs/1")
    for part in ("drift:share_kept:feed", "feed/3.jsonl", "feed/v2 is still the latest"):
        assert part in json.dumps(log.json())
    assert (
        eventually(lambda: (server.project.folder / "told").exists() and (server.project.folder / "told").read_text())
        == "gate_corpus"
    )
    assert versions.latest().name == "feed/v2"
