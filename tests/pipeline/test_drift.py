import json
import re

import pytest

from corpusmill.errors import GateFailed
from corpusmill.gates.drift.compare import Snapshot, compare
from corpusmill.gates.drift.stage import DriftSettings, Profile
from corpusmill.store.versions import Approval
from tests.support import prose

SECTIONS = {"sources": [{"name": "news", "path": "news"}, {"name": "blog", "path": "blog"}], "heuristics": {}}


@pytest.fixture
def refresh(project):
    project.write("news/1.jsonl", [prose(i) for i in range(100)])
    project.write("blog/1.jsonl", [prose(i) for i in range(100, 200)])
    assert len(project.run(gated=True, **SECTIONS).texts) > 180
    return lambda **changes: project.run(gated=True, **SECTIONS | changes)


def go_bad(project):
    project.write("blog/2.jsonl", [f"Error {i}: please sign in to read this page." for i in range(150)])


def test_a_healthy_refresh_passes_even_if_it_doubles_the_corpus(project, refresh):
    project.write("blog/2.jsonl", [prose(i) for i in range(200, 400)])
    assert refresh().release == "test/v2"


def test_a_source_gone_bad_stops_the_refresh_each_time_and_is_named(project, refresh):
    go_bad(project)
    for _ in range(2):
        with pytest.raises(GateFailed) as failure:
            refresh()
        for part in (
            "drift:share_kept:blog",
            "in v1",
            "new: blog/2.jsonl.",
            "blog/2.jsonl:1",
            "please sign in",
            "test/v1 is still the latest",
        ):
            assert part in str(failure.value)
        assert not re.search("share_kept:news|1.jsonl", str(failure.value))


def test_a_source_that_lost_its_documents_stops_the_refresh(project, refresh):
    project.write("blog/1.jsonl", [prose(i) for i in range(100, 110)])
    with pytest.raises(GateFailed, match=r"(?s)drift:documents:blog.*changed: blog/1\.jsonl"):
        refresh()


def test_a_detector_that_rises_within_its_own_limit_stops_the_refresh_with_its_hits(project, refresh):
    project.write("blog/2.jsonl", [f"{prose(i)} <div>Sign in</div>" for i in range(200, 260)])
    with pytest.raises(GateFailed, match=r"(?s)drift:html.*blog/2\.jsonl.*<div>"):
        refresh(gates={"limits": {"html": 0.5}})


def test_drift_can_be_accepted_and_the_manifest_says_by_whom_and_why(project, refresh):
    go_bad(project)
    outcome = refresh(options={"accept_drift": Approval(of="drift", by="admin", reason="a known outage")})
    (approval,) = json.loads((outcome.path / "manifest.json").read_text())["approvals"]
    assert (outcome.release, approval["by"], approval["reason"]) == ("test/v2", "admin", "a known outage")


def test_drift_after_a_recipe_change_is_only_reported(project, refresh):
    go_bad(project)
    verdict = refresh(heuristics={"min_words": 40}).stage("gate_corpus").verdict
    assert verdict.passed
    assert "drift:share_kept:blog" in [check.name for check in verdict.checks if not check.passed]


def test_a_recipe_change_that_left_the_release_as_it_was_excuses_no_later_drift(project, refresh):
    assert refresh(heuristics={"max_words": 90_000}).release == "test/v1"
    go_bad(project)
    with pytest.raises(GateFailed, match="drift:share_kept:blog"):
        refresh(heuristics={"max_words": 90_000})


def snapshot(size=1000, english=1, score_bin=0, html=0):
    languages = {"en": int(size * english), "zh": size - int(size * english)}
    scores = {"quality:en": {score_bin: size}}
    profile = Profile(records={"a": size}, dropped={"a": {}}, languages=languages, scores=scores)
    return Snapshot(profile, {"html": html})


@pytest.mark.parametrize(
    ("size", "change", "failures"),
    [
        (1000, {"english": 0.3}, ["drift:language_share:en", "drift:language_share:zh"]),
        (1000, {"score_bin": 9}, ["drift:quality:en"]),
        (1000, {"html": 0.09}, ["drift:html"]),
        (4, {"english": 0.25, "score_bin": 9, "html": 0.25}, []),
    ],
)
def test_each_kind_of_drift_fails_alone_unless_it_may_be_chance(size, change, failures):
    comparisons = compare(snapshot(size), snapshot(size, **change), ["ingest"], DriftSettings())
    assert [comparison.check.name for comparison in comparisons if not comparison.check.passed] == failures
