import json
import random

import pytest
import typer
from typer.testing import CliRunner

from corpusmill.cli.audit import audit
from corpusmill.errors import InputError

app = typer.Typer()
app.command()(audit)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def pages(project):
    rng = random.Random(0)
    words = ["kiln", "clay", "glaze", "wheel", "potter", "bowl", "ash", "fire", "shelf", "river", "stone", "blue"]
    texts = [" ".join(rng.choices(words, k=30)) for _ in range(10)]
    texts[:4] = [f"{text} @@slot{chr(97 + i)}@@\nAll rights reserved\n</div>" for i, text in enumerate(texts[:4])]
    texts[4:7] = [f"{text} figure_{i} 陶器（）\x1b[2J potter@kiln.example.org" for i, text in enumerate(texts[4:7])]
    project.write("pages/a.jsonl", [*texts, {"title": "No body"}])
    return project.folder / "pages"


def test_audit_shows_rates_snippets_and_leads(pages):
    shown = run(pages)
    flat = " ".join(shown.split())
    assert shown.startswith("10 documents, 0.0 MB of text, from 11 records.")
    assert "missing_text 1" in flat
    assert "html 40.0% (4) 0.0% (0) ≤ 10.0%" in flat
    assert "entropy_efficiency" in flat
    assert "4 pages/a.jsonl:5 …" in flat
    assert "\x1b" not in shown
    assert list(pages.parent.iterdir()) == [pages]


def test_leads_are_what_no_detector_covers(pages):
    found = json.loads(run(pages, "--json"))
    assert {lead["text"]: lead["documents"] for lead in found["patterns"]} == {"@@…@@": 4, "figure_0": 3}
    assert [(lead["text"], lead["documents"]) for lead in found["lines"]] == [("All rights reserved", 4)]

    found = json.loads(run(pages, "--json", "--pattern", r"@@\w+@@", "--pattern", "All rights"))
    assert found["raw"]["overall"]["hits"]["pattern_1"] == 4
    assert [lead["text"] for lead in found["patterns"] + found["lines"]] == ["figure_0"]


def test_a_recipes_cleaning_detectors_and_masking_are_used(project, pages):
    rule = {"name": "figure", "pattern": r"figure_\d"}
    shown = run(pages, "--recipe", project.recipe(clean={"pii": True, "rules": [rule]}, gates={"detectors": [rule]}))
    assert "figure 30.0% (3) 0.0% (0)" in " ".join(shown.split())
    assert "[EMAIL]" in shown
    assert "potter@" not in shown


def test_each_path_is_a_source(project, pages):
    other = project.write("more/pages.jsonl", ["渡轮在黎明时分出发了"])
    assert list(json.loads(run(pages, other, "--json"))["raw"]["sources"]) == ["pages", "pages-2"]


def test_files_without_documents_and_paths_without_files(project):
    assert "missing_text" in run(project.write("a.jsonl", [{"wording": "Clay"}]))
    assert run(project.folder / "a.jsonl", "--text-field", "wording").startswith("1 documents")
    with pytest.raises(InputError, match="no file matches"):
        run(project.folder / "nowhere")
