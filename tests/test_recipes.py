"""The recipes in recipes/, on samples of the real text that they are for."""

import shutil
from pathlib import Path

import pytest

from benchmarks.data import language_model
from corpusmill.recipe_files import read_settings
from tests.support import real_path, real_records

RECIPES = Path(__file__).parents[1] / "recipes"


def run(project, name, **overrides):
    settings = read_settings(RECIPES / f"{name}.yaml", {"language.model": str(language_model()), **overrides})
    outcome = project.run(gated=True, **settings)
    assert outcome.stage("gate_tokens").published == f"{name}/tokens-1"
    return outcome


def test_every_recipe_has_a_test():
    assert {f"test_{file.stem.replace('-', '_')}" for file in RECIPES.iterdir()} <= globals().keys()


def test_wikipedia_zh(project):
    articles = real_records("zhwiki")[:80]
    project.write("dump/wiki_00", articles)
    outcome = run(project, "wikipedia-zh", train={"preset": "tiny", "tokens": 100_000})
    assert any("-{" in article["text"] for article in articles)
    assert len(outcome.texts) > 60
    assert not [text for text in outcome.texts if "-{" in text or "這個" in text]
    assert outcome.stage("gate_model").published == "wikipedia-zh/model-1"


def test_ccnet(project):
    (project.folder / "crawl").mkdir()
    shutil.copy(real_path("formats/wet/cc_sample.warc.wet.gz"), project.folder / "crawl")
    for language in ("en", "zh"):
        project.write(f"wikipedia/{language}/sample.jsonl", real_records(f"{language}wiki")[:20])
    outcome = run(project, "ccnet")
    assert {document["language"] for document in outcome.documents} == {"en", "zh"}
    assert {"language_not_kept", "perplexity_bucket"} <= {row["reason"] for row in outcome.ledger}


@pytest.mark.slow  # It downloads an embedding model.
def test_fineweb(project):
    shutil.copytree(real_path("formats/warc"), project.folder / "crawl")
    items = real_records("benchmarks/gsm8k-00.jsonl.zst")
    project.write("benchmarks/gsm8k.jsonl", items)
    articles, pages = real_records("enwiki"), real_records("web_main_content")
    leak = {"id": "leak", "text": f"{articles[60]['text'][:3000]}\n{items[0]['question']}"}
    project.write("crawl/pages.jsonl", [*pages[:150], leak])
    project.write("examples/good/wikipedia.jsonl", articles[:50])
    project.write("examples/random/pages.jsonl", pages[-100:])
    outcome = run(project, "fineweb")
    reasons = {row["id"]: row["reason"] for row in outcome.ledger}
    assert reasons["leak"] == "contamination_ngram"
    assert {None, "quality_fraction"} <= set(reasons.values())
