"""What users do each week, against one `corpusmill up`, in order. SCREENSHOTS names a folder to save pictures in."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.airflow.server import PATIENCE, eventually, serving
from tests.support import Project, demo_sections, prose

pytestmark = pytest.mark.browser

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>\x1b[2J"
SHOWN_AS = MARKUP.replace("\x1b", "\\x1b")
NOTIFIER = """
from pathlib import Path
from airflow.sdk import BaseNotifier

class FileNotifier(BaseNotifier):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def notify(self, context):
        with Path(self.folder, f"{context['ti'].dag_id}.told").open("a") as file:
            print(context["ti"].task_id, context["exception"], file=file)
"""


def write_recipes(project):
    """`web` is triggered, `wiki` follows its Asset, and `feed` is on a schedule."""

    def recipe(name, **sections):
        tell = {"notifier": "notifier.FileNotifier", "arguments": {"folder": project.folder}}
        sections["airflow"] = {"on_failure": [tell], "retry_seconds": 1, **sections.get("airflow", {})}
        sections = {"sources": [{"name": name, "path": name}], **sections, "name": name}
        project.recipe(**sections).rename(project.folder / f"{name}.yaml")

    demo = demo_sections(project)
    (project.folder / "demo.yaml").unlink()
    project.write("corpus/pasted.jsonl", [{"id": "pasted", "text": f"{MARKUP} 猫"}])
    recipe("web", sources=demo["sources"][:1], **{key: demo[key] for key in ("language", "quality", "near_dedup")},
           clean={"skip": ["html_tags", "control_characters"]})  # fmt: skip
    project.write("wiki/1.jsonl", [{"id": MARKUP, "text": "代数-{zh-cn:域;zh-tw:体}-<img src=x>\x1b[2J"}])
    recipe("wiki", airflow={"approval": True}, schedule={"assets": ["corpusmill/web"]})
    project.write("feed/1.jsonl", [prose(i) for i in range(100)])
    recipe("feed", heuristics={}, schedule="* * * * * */5")
    dags = project.folder / ".airflow/dags"
    dags.mkdir(parents=True)
    (dags / "notifier.py").write_text(NOTIFIER)
    shutil.copy(Path(__file__).parents[2] / "docs/examples/own_dags.py", dags)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("up"))
    write_recipes(project)
    with serving(project) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=PATIENCE * 200)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(server, browser):
    with browser.new_page(viewport={"width": 1600, "height": 1000}) as page:
        log_in(server, page)
        yield page


def log_in(server, page):
    page.set_default_timeout(PATIENCE * 200)
    page.goto(server.url)
    page.fill("input[name=username]", "admin")
    page.fill("input[name=password]", server.password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "login" not in url)


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(folder, f"{name}.png"))


def trigger_in_form(server, page, min_score):
    earlier = len(server.runs("web"))
    page.goto(f"{server.url}/dags/web")
    page.get_by_test_id("trigger-dag-button").click()
    page.fill("[name=element_quality_min_score]", str(min_score))
    picture(page, "form")
    page.get_by_test_id("trigger-dag-submit").click()
    run = server.run("web", earlier + 1)
    page.goto("about:blank")  # The UI polls, which slows the run down.
    return run


def told(server, dag):
    file = server.project.folder / f"{dag}.told"
    return eventually(lambda: file.exists() and file.read_text())


def test_trigger_diagnose_and_fix(server, page):
    for dag in ("web", "follow_web", "wiki"):
        server.pause(dag, False)
    failed = trigger_in_form(server, page, min_score=1)
    assert server.outcome(failed) == "failed"
    gate = server.task(failed, "gate_corpus")
    assert (gate["state"], gate["try_number"]) == ("failed", 1)
    assert server.versions("web").all_names() == []
    assert told(server, "web").startswith("gate_corpus gate_corpus failed")

    page.goto(f"{server.page_of(failed)}/tasks/gate_corpus")
    expect(page.get_by_text(re.compile("quality_score")).first).to_be_visible()
    picture(page, "log")

    page.goto(server.page_of(failed))
    page.get_by_role("link", name="Report").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_text("quality.min_score = 1")).to_be_visible()
    expect(report.locator("pre.failure")).to_contain_text("Nothing was published")
    picture(page, "failed-report")
    for query, shown in (("zh-01", "Dropped at select: quality_score"), ("pasted", f"{SHOWN_AS} 猫")):
        report.get_by_role("searchbox").fill(query)
        report.get_by_role("button", name="Look up").click()
        expect(report.locator("main")).to_contain_text(shown)
    expect(report.locator("script, img")).to_have_count(0)

    fixed = trigger_in_form(server, page, min_score=0.5)
    assert server.outcome(fixed) == "success"
    assert re.search(r"quality: .*all \d+ reused", server.log(fixed, "quality"))
    page.goto(f"{server.page_of(fixed)}/plugin/corpusmill-report")
    expect(report.locator("main")).to_contain_text("Published web/v1")
    picture(page, "report")
    report.get_by_role("link", name="zh-copy-edited").click()
    expect(report.locator(".document ins")).to_have_text("一个月")
    picture(page, "document")
    report.get_by_role("link", name="Releases").click()
    expect(report.get_by_role("row").filter(has_text="web/v1")).to_contain_text("latest")
    picture(page, "releases")


def test_the_pages_need_the_login(server):
    run = quote(server.run("web", 2)["dag_run_id"])
    for page in ("report", "releases", "document?q=zh-01"):
        url = f"{server.url}/corpusmill/dags/web/runs/{run}/{page}"
        assert httpx.get(url, timeout=PATIENCE, trust_env=False).status_code == 401
        assert server.api.get(url).status_code == 200


def test_a_dag_of_ones_own_follows_the_release(server):
    run = server.run("follow_web", 1)
    assert server.outcome(run) == "success"
    documents = server.versions("web").latest().counts["documents_out"]
    assert server.returned(run, "use_release").startswith(f"web/v1 has {documents} documents")


def test_a_failed_gate_waits_for_approval_and_the_manifest_records_it(server, page):
    run = server.run("wiki", 1)
    assert run["run_type"] == "asset_triggered"
    eventually(lambda: server.task(run, "gate_corpus").get("state") == "awaiting_input")
    assert "wiki_variant_markup" in told(server, "wiki")
    assert "\x1b" not in server.log(run, "gate_corpus")
    for tab in ("", "/required_actions"):
        page.goto(f"{server.page_of(run)}/tasks/gate_corpus{tab}")
        expect(page.get_by_text("<img src=x>\\x1b[2J").first).to_be_visible()
        expect(page.locator("img[src=x]")).to_have_count(0)
    page.fill("[name=element_reason]", "the markup is the subject")
    picture(page, "approval")
    page.get_by_role("button", name="Approve").click()
    assert server.outcome(run) == "success"
    (approval,) = server.versions("wiki").latest().approvals
    assert (approval.of, approval.by, approval.reason) == ("gate_corpus", "admin", "the markup is the subject")


def test_a_schedule_survives_a_kill_picks_up_a_new_file_and_stops_at_a_bad_one(server):
    """Runs follow each other at once. A file that arrives during one belongs to the next."""
    server.pause("feed", False)
    first = server.run("feed", 1)
    server.kill(first, "gate_input")
    server.project.write("feed/2.jsonl", [prose(i) for i in range(100, 120)])
    second = server.run("feed", 2)
    eventually(lambda: server.task(second, "ingest").get("state") == "success")
    server.project.write("feed/3.jsonl", [f"Error {i}: please sign in." for i in range(120)])
    third = server.run("feed", 3)
    outcomes = [(run["run_type"], server.outcome(run)) for run in (first, second, third)]
    server.pause("feed", True)

    assert outcomes == [("scheduled", "success"), ("scheduled", "success"), ("scheduled", "failed")]
    assert server.task(first, "gate_input")["try_number"] == 2
    assert [server.versions("feed").get(name).counts["records"] for name in server.announced("feed")] == [100, 120]
    assert "1 computed, 1 reused" in server.log(second, "ingest")
    for part in ("drift:share_kept:feed", "new: feed/3.jsonl", "please sign in", "feed/v2 is still the latest"):
        assert part in server.log(third, "gate_corpus")
    assert told(server, "feed").startswith("gate_corpus")


def test_a_candidate_is_announced_only_once_it_is_promoted(server):
    server.project.write("wiki/2.jsonl", [prose(1)])
    assert server.outcome(server.trigger("wiki", gates_limits_wiki_variant_markup=0.6)) == "success"
    versions = server.versions("wiki")
    assert (versions.latest().name, server.announced("wiki")) == ("wiki/v1", ["wiki/v1"])
    assert server.outcome(server.trigger("wiki_promote", reason="half is enough")) == "success"
    assert server.announced("wiki_promote") == ["wiki/v2"]
    latest = versions.latest()
    assert latest.overrides == {"gates.limits.wiki_variant_markup": 0.6}
    assert [(one.by, one.reason) for one in latest.approvals] == [("admin", "half is enough")]
