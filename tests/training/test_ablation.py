import json
import random

import pyarrow.parquet as pq
import pytest
from scipy.stats import ttest_ind

from corpusmill.errors import InputError
from corpusmill.pipeline.ablation import Ablation, ablate
from corpusmill.pipeline.workers import Workers
from corpusmill.reports.ablation import as_chart, as_json, as_text, difference
from corpusmill.reports.charts import svg

TRAIN = {"layers": 1, "width": 16, "context": 32, "tokens": 16_000, "learning_rate": 0.02}
WORDS = ["river", "barge", "heron", "orchard", "lantern", "miller", "bridge", "winter", "market", "ferry", "stone"]


def prose(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=40)) for _ in range(count)]


@pytest.fixture
def recipe(project):
    """Most of the raw text is one advertisement, which deduplication removes."""
    project.write("data/a.jsonl", prose(80, 0) + ["BUY NOW! 0123456789 " * 12] * 800)
    return project.recipe(exact_dedup={}, train=TRAIN, tokenize={"validation_fraction": 0.15})


def test_curation_that_helps_shows_and_nothing_is_published(project, recipe):
    leaked = [f"Σ {text[:150].upper()} …" for text in prose(3, 0)] + ["It said: " + "buy now, 0123456789; " * 5]
    project.write("held_out.jsonl", [*prose(10, 1), *leaked, "too short to check"])
    ablation = Ablation(held_out=["held_out.jsonl"])
    result = ablate(recipe, ablation, Workers(0))
    curated, raw = result.variants
    assert result.held_out_counts == {
        "checked": 14,
        "overlapping": 4,
        "used": 10,
        "text_bytes": len("".join(prose(10, 1))),
    }
    assert (curated.documents, raw.documents) == (81, 880)
    assert len(set(curated.bits_per_byte)) == 3
    assert "raw is worse than the recipe" in as_text(result)
    assert "raw</text>" in svg(as_chart(result))
    assert {path.name for path in (project.folder / "store").iterdir()}.isdisjoint({"releases", "runs"})

    artifacts = set((project.folder / "store/artifacts").glob("*/*"))
    assert ablate(recipe, ablation, Workers(0)) == result
    assert set((project.folder / "store/artifacts").glob("*/*")) == artifacts


def test_by_default_validation_documents_are_scored_and_no_variant_trains_on_them(project, recipe):
    ablation = Ablation(["all: exact_dedup=false"], seeds=2, overrides={"train.tokens": 300, "tokenize.fit": 300})
    result = ablate(recipe, ablation, Workers(0))
    artifacts = project.folder / "store/artifacts"
    (scored,) = (set(pq.read_table(path)["uid"].to_pylist()) for path in artifacts.glob("*/*/*/clean.parquet"))
    packed = [pq.read_table(path)["uid"].to_pylist() for path in artifacts.glob("pack/*/*/*.documents.parquet")]
    assert len(scored) == result.held_out_counts["used"] > 3
    assert len(packed) == 4
    assert all(map(scored.isdisjoint, packed))
    assert "favours it" in as_text(result)
    result.variants[0].bits_per_byte, result.variants[1].bits_per_byte = [2.0, 2.2], [2.1, 2.3]
    assert "all is within noise of the recipe" in as_text(result)
    (found,) = json.loads(as_json(result))["differences"]
    assert (found["variant"], found["mean"], found["is_within_noise"]) == ("all", pytest.approx(0.1), True)


@pytest.mark.parametrize(
    ("ablation", "message"),
    [
        (Ablation(seeds=1), "at least 2 seeds"),
        (Ablation(["heuristics"]), "write `raw`"),
        (Ablation(["raw", "raw"]), "another variant is named"),
        (Ablation(["train.width=64"]), "changes `train` or `tokenize`"),
        (Ablation(["exact_dedupe=false"]), "Did you mean 'exact_dedup'"),
        (Ablation(["near_dedup=false"]), "nothing would differ"),
        (Ablation(held_out=["data"]), "none is free of overlap"),
        (Ablation(held_out=["nowhere"]), "--held-out: no file matches"),
    ],
)
def test_a_comparison_that_would_mean_nothing_is_refused(recipe, ablation, message):
    with pytest.raises(InputError, match=message):
        ablate(recipe, ablation, Workers(0))


def test_the_interval_is_welchs_and_widens_with_more_variants():
    variant, baseline = [2.31, 2.35, 2.38], [2.30, 2.31, 2.29]
    low, high = ttest_ind(variant, baseline, equal_var=False).confidence_interval(0.95)
    assert difference(variant, baseline) == pytest.approx(((high + low) / 2, (high - low) / 2))
    assert difference(variant, baseline, comparisons=3).margin > (high - low) / 2
