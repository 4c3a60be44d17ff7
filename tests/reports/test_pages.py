import pytest

from corpusmill.errors import InputError
from corpusmill.reports.charts import svg
from corpusmill.reports.pages.render import document_page, releases_page, report_page
from corpusmill.reports.pages.report import Report
from corpusmill.reports.shards import last_run
from tests.support import prose

MARKUP = "<script>alert(1)</script>\x1b[2J"


def test_a_histogram_has_the_recipes_thresholds_and_the_documents_on_each_side(project):
    project.write("data/a.jsonl", [prose(words, words) for words in (32, 48, 64, 80, 96, 112)])
    (panel,) = Report(project.run(heuristics={"min_words": 40, "max_words": 100}).run).scores()
    assert panel.chart["marks"] == {"keep ≥ 40": 40, "keep ≤ 100": 100}
    assert {example.value for _, kept, example in panel.nearest if not kept} == {32, 112}


def test_a_score_that_is_drawn_by_lot_has_no_threshold_to_show(project):
    project.write("data/a.jsonl", [prose(i) for i in range(20)])
    project.write("junk.jsonl", [f"buy now {i} cheap cheap deal" for i in range(20)])
    quality = {"fit": {"positive": "data", "negative": "junk.jsonl"}, "pareto_alpha": 9}
    (panel,) = Report(project.run(quality=quality).run).scores()
    assert (panel.chart["title"], panel.chart["marks"], panel.nearest) == ("quality", {}, [])


def test_the_report_shows_the_change_since_the_last_release(project):
    project.write("data/a.jsonl", [prose(i) for i in range(10)])
    project.write("data/b.jsonl", [{"id": "leaving", "text": prose(10)}])
    project.run(gated=True)
    project.write("data/b.jsonl", [{"id": "coming", "text": prose(11)}])
    change = report_page(project.run(gated=True).run).partition("Change since test/v1")[2].partition("<h2>")[0]
    for part in ("new in the sources", "coming", "gone from the sources", "leaving"):
        assert part in change


def test_a_run_that_could_not_read_its_sources_has_a_report(project):
    (project.folder / "data").mkdir()
    (project.folder / "data/a.jsonl.gz").write_bytes(b"\x1f\x8b\x08 cut short")
    with pytest.raises(InputError):
        project.run()
    page = report_page(last_run(project.recipe_file))
    assert "ingest failed" in page
    assert "a.jsonl.gz" in page


def test_markup_in_texts_ids_urls_and_file_names_stays_text(project):
    record = {"id": MARKUP, "url": MARKUP, "text": f"{MARKUP} {prose(1)}"}
    project.write("data/<script>.jsonl", [record, record])
    run = project.run(gated=True, exact_dedup={}).run
    for page in (report_page(run, served=True), document_page(run, MARKUP), document_page(run, f'">{MARKUP}')):
        assert "&lt;script&gt;alert(1)&lt;/script&gt;\\x1b[2J" in page
        assert "<script" not in page + releases_page(run)
        assert "\x1b" not in page


def test_a_charts_labels_stay_text():
    drawing = svg({"x": [1, 10, 1000], "series": {"<script>": [1, 2, 3], "$x^2$": [3, 2, 1]}, "log_x": True})
    for label in ("&lt;script&gt;", "$x^2$", ">1,000<"):
        assert label in drawing
