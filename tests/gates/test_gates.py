import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from corpusmill.contract.stage import Job, Output
from corpusmill.errors import GateFailed, InputError
from corpusmill.gates import documents
from corpusmill.gates.checks import check
from corpusmill.gates.failure import describe_failure
from corpusmill.gates.stage import Checking, GateSettings, corpus_suite
from corpusmill.gates.suites import load_suite
from corpusmill.gates.survey import Survey
from corpusmill.gates.verdict import Verdict
from corpusmill.store.blob import Blob
from tests.support import real_path

WORDS = "ferry harbour dawn tide rope captain gull lantern market bridge winter island cargo signal pier net".split()  # noqa: SIM905
MARKED = "这台-{zh-cn:打印机;zh-tw:印表機}-今天早上又坏了"


def prose(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=40)).capitalize() + "." for _ in range(count)]


def failure(project, **sections):
    with pytest.raises(GateFailed) as raised:
        project.run(gated=True, **sections)
    return str(raised.value)


def survey(project, **sections):
    run = project.run(gated=True, until="gate_corpus", **sections).run
    (blob,) = run.blobs(Output("gate_corpus.survey", "survey"))
    return Survey.model_validate_json(blob.path.read_bytes()).views


def computed(outcome):
    return {step for step, jobs in outcome.stage("gate_corpus").steps.items() if not all(job.reused for job in jobs)}


def test_a_failure_names_the_expectation_the_documents_and_the_fix(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("data/a.jsonl", prose(6))
    first = project.run(gated=True)
    project.write("data/b.jsonl", [{"id": "甲", "text": MARKED}, {"id": "b-2", "text": MARKED + "\x1b[2J"}])
    project.write("data/c.jsonl", [*prose(1, seed=1), {"id": "c 1", "text": MARKED + "。"}])
    assert re.sub(r"1 of \d+ expectations", "1 of N expectations", failure(project)) == (
        "gate_corpus failed: 1 of N expectations. Nothing was published; test/v1 is still the latest release.\n"
        "\n"
        "  expectation           observed          limit    in v1\n"
        "  wiki_variant_markup   30.0% (3 of 10)   ≤ 0.5%   0.0%\n"
        "\n"
        f"  甲    data/b.jsonl:1   {MARKED}\n"
        f"  c 1   data/c.jsonl:2   {MARKED}。\n"
        f"  b-2   data/b.jsonl:2   {MARKED}\\x1b[2J\n"
        "\n"
        '  All hits are in source "data". Cleaning is off for this recipe: add `clean: {}`.\n'
        "\n"
        "  If this is as it should be, set `gates.limits.wiki_variant_markup` in the recipe.\n"
        "  One document: corpusmill explain recipe.yaml 甲"
    )
    assert first.run.versions.latest("release").name == "test/v1"
    assert project.run(gated=True, clean={}).release == "test/v2"


def test_an_unenforced_gate_reports_and_makes_a_candidate(project, caplog):
    project.write("data/a.jsonl", [MARKED])
    outcome = project.run(gated=True, gates={"enforce": False})
    assert not outcome.stage("gate_corpus").verdict.passed
    assert outcome.run.versions.latest("release") is None
    assert "the run goes on and makes a candidate" in caplog.text


@pytest.mark.parametrize(("good", "bad", "passes"), [(3, 1, True), (198, 2, True), (197, 2, False)])
def test_a_file_fails_with_more_than_one_rejected_record_and_over_one_percent(project, good, bad, passes):
    project.write("data/whole.jsonl", prose(300))
    path = project.write("data/torn.jsonl", prose(good))
    path.write_text(path.read_text() + '{"text": \n' * bad)
    if passes:
        reports = project.run(gated=True, until="gate_input").stage("gate_input").reports
        assert reports["gate_input.observe"]["summary"][0].endswith(f"of which {bad} rejected.")
    else:
        message = failure(project)
        assert "1.0% (2 of 199)" in message
        assert "data/torn.jsonl:198   invalid_json" in message


def test_a_file_or_source_that_yields_nothing_fails_and_an_empty_file_does_not(project):
    project.write("data/a.jsonl", prose(3))
    project.write("data/empty.jsonl", [])
    assert project.run(gated=True, until="gate_input").stage("gate_input").verdict.passed
    project.write("other/empty.jsonl", [])
    project.write("data/titles.jsonl", [{"title": "No body"}])
    message = failure(project, sources=[{"name": "data", "path": "data"}, {"name": "other", "path": "other"}])
    assert message.startswith("gate_input failed: 2 of 3 expectations. Nothing was published.\n")
    assert "data/titles.jsonl:1   missing_text" in message
    assert 'Source "other" yields nothing.' in message


def test_a_page_without_text_is_a_blank_record_and_a_damaged_one_fails(project):
    project.write("data/a.jsonl", prose(3))
    (project.folder / "data/app.html").write_text("<script>start()</script>")
    (project.folder / "data/blank.txt").write_text("\n")
    assert [row["reason"] for row in project.run(gated=True).ledger[3:]] == ["empty_text", "empty_text"]
    (project.folder / "data/old.txt").write_bytes("caf\xe9".encode("latin-1"))
    assert "data/old.txt:1   invalid_encoding" in failure(project)


def test_an_added_file_is_the_only_one_that_the_gates_scan(project):
    for i in range(3):
        project.write(f"data/{i}.jsonl", prose(3, seed=i))
    sections = {"gated": True, "clean": {}, "exact_dedup": {}}
    project.run(**sections)
    project.write("data/1a.jsonl", prose(3, seed=9))
    outcome = project.run(**sections)
    assert outcome.stage("gate_input").steps["gate_input"][0].reused
    steps = outcome.stage("gate_corpus").steps
    computed = {step: [job.label for job in jobs if not job.reused] for step, jobs in steps.items() if len(jobs) > 1}
    del computed["gate_corpus.reasons"]  # The new file's are the same as another's.
    assert computed.keys() >= {f"gate_corpus.{step}" for step in ("raw", "cleaned", "tally")}
    assert computed == {step: ["data/1a.jsonl"] for step in computed}


def test_an_empty_release_fails_and_says_what_dropped_everything(project):
    project.write("data/a.jsonl", ["Too short to keep", "So is this"])
    message = failure(project, heuristics={})
    assert "documents     0          ≥ 1" in message
    assert "Dropped: 2 for " in message


def test_a_source_that_is_all_copies_is_a_warning(project):
    project.write("data/a.jsonl", prose(3))
    sources = [{"name": name, "path": "data"} for name in ("first", "mirror")]
    result = project.run(gated=True, sources=sources, exact_dedup={}).stage("gate_corpus")
    assert 'Dropped from "mirror": 3 for exact_duplicate.' in result.reports["gate_corpus"]["summary"][1]
    shares = {name: value for name, value in result.measurements.items() if "share" in name}
    assert shares == {"share_kept": 0.5, "source_share:first": 1, "source_share:mirror": 0}


def test_a_few_stray_hits_pass_in_a_small_corpus_unless_the_user_set_the_limit(project):
    project.write("data/a.jsonl", [text + " &amp;" for text in prose(5)] + prose(2, seed=1))
    assert project.run(gated=True).release
    assert "71.4% (5 of 7)   ≤ 50.0%" in failure(project, gates={"limits": {"html": 0.5}})
    project.write("data/b.jsonl", [prose(1, seed=2)[0] + " &amp;"])
    assert "75.0% (6 of 8)" in failure(project)


def test_a_changed_limit_or_threshold_scans_no_text(project):
    project.write("data/a.jsonl", [*prose(4), *prose(1)])
    project.run(gated=True, clean={})
    assert computed(project.run(gated=True, clean={}, gates={"enforce": False})) == set()
    assert computed(project.run(gated=True, clean={}, gates={"limits": {"bytes": 10}})) == {"gate_corpus"}
    fewer = project.run(gated=True, clean={}, exact_dedup={})
    assert "gate_corpus.tally" in computed(fewer)
    assert not computed(fewer) & {"gate_corpus.raw", "gate_corpus.cleaned"}


def test_views_follow_cleaning_cuts_and_drops_whatever_the_sharding(project):
    footer = (
        "Subscribe to the harbour letter for news of every tide and ferry in the bay, PROMO-7, every week of the year"
    )
    a, b, c, d = prose(4)
    project.write("data/a.jsonl", [f"{a}\n{footer}", f"{b} &amp; co\n{footer}", f"{a}\n{footer}", f"{c}<br>"])
    project.write("data/b.jsonl", [f"{d}\n{footer}", MARKED])
    gates = {"detectors": [{"name": "promo", "pattern": r"PROMO-\d", "limit": 0.2}]}
    sections = {"clean": {}, "exact_dedup": {}, "span_dedup": {}, "gates": gates}
    views = survey(project, **sections)
    found = {name: {k: v for k, v in view.overall.hits.items() if v} for name, view in views.items()}
    assert found == {
        "raw": {"wiki_variant_markup": 1, "html": 2, "promo": 4},
        "cleaned": {"promo": 4},
        "release": {"promo": 1},
    }
    assert [view.overall.documents for view in views.values()] == [6, 6, 5]
    assert [view.overall.aggregates["duplicate_rate"] for view in views.values()] == pytest.approx([1 / 6, 1 / 6, 0])
    assert views["release"].overall.bytes == sum(len(text.encode()) for text in project.run(**sections).texts)
    assert survey(project, **sections, ingest={"shard_mb": 0.0001}) == views


def test_aggregates_golden(project):
    project.write("data/a.jsonl", ["abab" * 10, "cdcd" * 10, "abab" * 10, "cdcd" * 10])
    aggregates = survey(project)["release"].overall.aggregates
    assert aggregates.pop("compression_ratio") > 1.5
    assert aggregates == {"character_entropy": 2, "entropy_efficiency": 1, "duplicate_rate": 0.5}


def test_rates_are_reported_by_language(project):
    rng = random.Random(0)
    chinese = ["".join(rng.choices("渡轮在黎明时分出发了到中午港口又安静下来", k=60)) for _ in range(12)]
    project.write("ref/en.jsonl", prose(12, seed=3))
    project.write("ref/zh.jsonl", chinese)
    project.write("data/a.jsonl", [*prose(3), chinese[0] + "（）"])
    language = {"fit": {"en": "ref/en.jsonl", "zh": "ref/zh.jsonl"}, "keep": ["en", "zh"], "min_score": 0}
    result = project.run(gated=True, language=language).stage("gate_corpus")
    assert (result.measurements["language_share:en"], result.measurements["language_share:zh"]) == (0.75, 0.25)
    tables = {table["title"]: table for table in result.reports["gate_corpus.survey"]["tables"]}
    table = tables["Detectors by language (% of documents)"]
    column = table["header"].index("empty_brackets")
    assert [(row[0], row[column]) for row in table["rows"] if row[1] == "in the release"] == [("en", 0), ("zh", 100)]


def test_snippets_of_raw_text_are_masked_when_cleaning_masks(project):
    project.write("data/a.jsonl", [prose(1)[0] + " Write to <b>me</b>: keeper@light.example.org"])
    (shown,) = survey(project, clean={"pii": True})["raw"].examples["html"]
    assert shown.snippet.endswith("<b>me</b>: [EMAIL]")


def test_a_users_detector_has_a_limit(project):
    project.write("data/a.jsonl", [*prose(3), prose(1, seed=1)[0] + " 点击下载APP"])
    detector = {"name": "app_banner", "pattern": "下载APP", "must_match": "请下载APP", "must_not_match": "下载"}
    assert "app_banner    25.0% (1 of 4)   ≤ 0.0%" in failure(project, gates={"detectors": [detector]})
    assert project.run(gated=True, gates={"detectors": [{**detector, "limit": 0.25}]}).release


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        ({"limits": {"mojibak": 0.1}}, "Did you mean 'mojibake'"),
        ({"limits": {"html": 5}}, "write 5% as 0.05"),
        ({"limits": {"bytes": {"min": 9, "max": 1}}}, "no value lies from 9 to 1"),
        ({"limits": {"bytes": {}}}, "give `min`, `max` or both"),
        ({"limits": {"source_share:data": 0.5}}, "say which way"),
        ({"detectors": [{"name": "html", "pattern": "x"}]}, "the name 'html' is taken"),
        ({"detectors": [{"name": "twice", "pattern": r"(a)\1"}]}, "not valid RE2"),
    ],
)
def test_bad_settings_are_refused_before_any_work(project, gates, message):
    with pytest.raises(InputError, match=message):
        project.run(gates=gates)


def write_suite(project, *expectations):
    listed = [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in expectations]
    (project.folder / "own.json").write_text(json.dumps({"name": "own", "expectations": listed}))
    return {"suites": "own.json"}


def test_a_users_suite_checks_measurements_documents_and_their_fields(project):
    licences = ["cc0", "cc0", "unknown"]
    project.write("data/a.jsonl", [{"id": f"d{i}", "text": t, "licence": licences[i]} for i, t in enumerate(prose(3))])
    passing = [("column_value_lengths_to_be_between", {"column": "text", "min_value": 50})]
    assert project.run(gated=True, gates=write_suite(project, *passing)).release
    gates = write_suite(
        project,
        *passing,
        ("column_values_to_be_between", {"column": "documents", "min_value": 10}),
        ("column_values_to_be_in_set", {"column": "licence", "value_set": ["cc0"]}),
        ("column_values_to_match_regex", {"column": "url", "regex": "^https"}),
        ("table_row_count_to_be_between", {"max_value": 2}),
    )
    message = " ".join(failure(project, gates=gates).split())
    assert message.startswith("gate_corpus failed: 4 of ")
    assert "documents 3 ≥ 10" in message
    assert "licence values_to_be_in_set 33.3% unexpected (1 of 3) value_set ['cc0']" in message
    assert "d2 data/a.jsonl:3 unknown" in message
    assert "url values_to_match_regex missing" in message
    assert "table_row_count_to_be_between 3 ≤ 2" in message


def test_a_large_release_is_sampled_for_a_users_suite_shard_by_shard(project, monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENTS", 150)
    project.write("data/a.jsonl", prose(400))
    gates = write_suite(project, ("table_row_count_to_be_between", {"min_value": 75, "max_value": 150}))
    project.run(gated=True, gates=gates)
    project.write("data/b.jsonl", prose(20, seed=1))
    jobs = project.run(gated=True, gates=gates).stage("gate_corpus").steps["gate_corpus.documents"]
    assert [job.reused for job in jobs] == [True, False]


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (("column_values_to_not_be_null", {"column": "txt"}), "Did you mean 'text'"),
        (("nothing_of_the_kind", {}), "own.json is not a Great Expectations 1.x suite"),
        (("column_values_to_be_between", {"column": "text", "min_value": 1}), "could not be run"),
    ],
)
def test_a_bad_suite_is_an_input_error(project, expectation, message):
    project.write("data/a.jsonl", prose(2))
    with pytest.raises(InputError, match=message):
        project.run(gated=True, gates=write_suite(project, ("column_to_exist", {"column": "id"}), expectation))


def test_examples_that_two_failures_share_are_shown_once(project):
    project.write("data/a.jsonl", [{"body": "one"}, {"body": "two"}])
    project.write("data/b.jsonl", prose(3))
    message = failure(project)
    assert "2 of 3 expectations" in message
    assert message.count("data/a.jsonl:2") == 1


def verdict_on(folder, gate, suite, measurements):
    (folder / "measured.json").write_text(json.dumps(measurements))
    check(Job(Checking(gate, suite), {"measurements": [Blob.of(folder / "measured.json")]}), folder)
    return Verdict.model_validate_json((folder / "verdict.json").read_bytes())


def test_a_measurement_that_is_missing_or_not_finite_fails(tmp_path):
    measured = {"first_loss_over_ln_vocabulary": 1.0, "bits_per_byte_over_unigram": float("nan")}
    measured["training_loss_over_unigram"] = 0.5
    verdict = verdict_on(tmp_path, "gate_model", load_suite("gate_model"), measured)
    assert [failed.name for failed in verdict.failures] == ["bits_per_byte_over_unigram", "validation_gap"]
    message = describe_failure(
        verdict, recipe_file=Path("r.yaml"), enforced=True, published=["r/v2"], latest="r/m1", measured_in_latest={}
    )
    assert "Nothing was published after r/v2; r/m1 is still the latest model." in message.splitlines()[0]


def test_contamination_is_checked_only_when_a_stage_measures_it(tmp_path):
    name = "contaminated_share_in_release"
    suite = {name: corpus_suite(GateSettings(limits={name: 0}), cleaned=True)[name]}
    assert verdict_on(tmp_path, "gate_corpus", suite, {}).checks == []
    assert not verdict_on(tmp_path, "gate_corpus", suite, {name: 0.001}).passed


@pytest.mark.slow
def test_an_unchanged_rerun_does_not_import_great_expectations(project):
    project.write("data/a.jsonl", prose(3))
    project.run(gated=True)
    rerun = f"import sys, tests.support as s; s.Project({str(project.folder)!r}).run(gated=True); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", rerun], check=True, capture_output=True, text=True).stdout.split()
    assert "corpusmill.gates.verdict" in modules
    assert "great_expectations" not in modules


def test_zhwiki_fails_without_cleaning_and_passes_with_it(project):
    sources = [{"name": "dump", "path": real_path("zhwiki")}]
    message = failure(project, sources=sources)
    assert "1 of 12 expectations" in message
    assert "wiki_variant_markup   22.1% (209 of 946)" in message
    assert project.run(gated=True, sources=sources, clean={}).release == "test/v1"


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["web_pages", "web_hplt", "web_cc_wet", "enwiki", "langid_udhr", "tinyshakespeare"])
def test_default_limits_pass_real_corpora_with_and_without_the_default_stages(project, corpus):
    sources = [{"name": corpus, "path": real_path(corpus)}]
    assert project.run(gated=True, sources=sources).release == "test/v1"
    assert project.run(gated=True, sources=sources, clean={}, heuristics={}, exact_dedup={}, near_dedup={}).release
