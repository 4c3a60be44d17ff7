"""`corpusmill explain` on what the three stages did."""

import pytest
from typer.testing import CliRunner

from corpusmill.cli.main import app
from tests.dedup.texts import edited, jaccard, join, page, words
from tests.support import Project

NOTICE = "We use cookies to remember your choices, and by staying on this site you agree that we may do so."
ARTICLE = words(1, 200)
TEXTS = {
    "first": f"{page(2).capitalize()}.\n{NOTICE}",
    "keeper": f"{NOTICE}\n{join(ARTICLE)}",  # span_dedup cuts its notice, after the other two stages compared it.
    "copy": f"{NOTICE}\n{join(ARTICLE)}",
    "edited": f"{NOTICE}\n{join([*ARTICLE[:50], 'changed', *ARTICLE[51:]])}",
    "stub": f"Home\n{NOTICE}",
}


@pytest.fixture(scope="module")
def explain(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("explained"))
    project.write("data/a.jsonl", [{"id": name, "text": text} for name, text in TEXTS.items()])
    project.run(exact_dedup={}, near_dedup={}, span_dedup={})

    def run(*arguments):
        result = CliRunner().invoke(app, ["explain", str(project.recipe_file), *arguments], catch_exceptions=False)
        assert result.exit_code == 0
        return result.output

    return run


def test_a_near_duplicate_shows_only_how_it_differed_when_it_was_compared(explain):
    heading, _, marked = explain("edited").partition("duplicates-]")
    assert "near_duplicate" in heading
    assert "keeper  data/a.jsonl:2" in heading
    assert f"[-{ARTICLE[50]}-][+changed+]" in marked
    assert marked.count("[+") == marked.count("[-") == 1


def test_an_exact_copy_shows_no_differences(explain):
    shown = explain("copy")
    assert "keeper  data/a.jsonl:2" in shown
    assert "[+" not in shown


def test_cuts_are_shown_with_what_they_left(explain):
    assert f"repeated_paragraph: {NOTICE}" in explain("keeper")
    shown = explain("stub")
    assert "too_short_after_cuts (value 4, limit 80)" in shown
    assert f"repeated_paragraph: {NOTICE}" in shown
    assert shown.rstrip().endswith("\n  | Home")


def test_the_nearest_documents_come_with_their_exact_similarity(explain):
    query = join(edited(words(2, 100), 0, 50, "x"))
    assert f"Jaccard {jaccard(query, TEXTS['first']):.3f}  first: Kept" in explain("--like", query)
