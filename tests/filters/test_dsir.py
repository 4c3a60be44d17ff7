"""DSIR's features and weights, and its stages through the pipeline."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.filters.dsir.features import count_features, total_over_features
from corpusmill.filters.dsir.model import Model, Weights
from corpusmill.filters.dsir.sample import draw, merged
from corpusmill.text.units import spaced_units
from tests.filters.prose import paragraphs, traditional, write_references

TARGET = {"en": "ref/en.jsonl", "zh": "ref/zh.jsonl"}
GOOD = paragraphs("en", 4) + paragraphs("zh", 4)
BAD = paragraphs("en", 4, kind="advert") + paragraphs("zh", 4, kind="advert")


def raw(language):
    return paragraphs(language, 20, kind="advert", seed=2) + paragraphs(language, 5, seed=2)


@pytest.fixture
def run(project):
    language = write_references(project)
    project.write("data/a.jsonl", GOOD + BAD)
    for name in TARGET:
        project.write(f"raw/{name}.jsonl", raw(name))

    def run(ingest=None, language=language, **dsir):
        return project.run(language=language, ingest=ingest, dsir={"target": TARGET, "raw": "raw", **dsir})

    return run


def weights(outcome):
    return [row["dsir"] for row in outcome.ledger]


def report(outcome):
    return outcome.stage("dsir").reports["dsir.report"]


@given(st.lists(st.text(" aAb,猫狗\n", max_size=30), max_size=5))
def test_features_are_the_words_and_pairs_of_each_text(texts):
    array, buckets = pa.array(texts, pa.large_string()), 1_000_000
    words = [text.split() for text in spaced_units(array, symbols=True).to_pylist()]
    pairs = [list(pairwise(text)) for text in words]
    features = [feature for text in words + pairs for feature in text]
    counts, values = count_features(array, buckets), np.arange(buckets, dtype=np.float64)
    assert sorted(counts[counts > 0]) == sorted(features.count(feature) for feature in set(features))
    totals = total_over_features(array, values)
    assert totals.sums.sum() == counts @ values
    assert totals.features.tolist() == [len(a) + len(b) for a, b in zip(words, pairs, strict=True)]
    assert totals.variety.tolist() == [len(set(text)) for text in pairs]


def test_with_ample_counts_the_weight_is_the_papers():
    target, other = np.random.default_rng(0).integers(10_000, 90_000, (2, 1000))
    text = pa.array(GOOD[:1])
    expected = count_features(text, 1000) @ (np.log(target / target.sum() + 1e-8) - np.log(other / other.sum() + 1e-8))
    assert Model(target, other).weights(text).plain == pytest.approx([expected], abs=0.01)


def test_short_and_repeated_texts_do_not_weigh_most():
    model = Model(*(count_features(pa.array(texts), 10_000) for texts in (paragraphs("en", 30, seed=1), raw("en"))))
    degenerate = model.weights(pa.array(["the " * 300, "the stone bridge " * 100, "with great care.", "", "zq xv"]))
    assert degenerate.normalized.max() < model.weights(pa.array(GOOD[:4])).normalized.min()


def test_it_keeps_what_resembles_the_target_and_says_how_much_nearer_that_is(run):
    outcome = run()
    assert outcome.texts == GOOD
    assert {row["reason"] for row in outcome.ledger} == {None, "dsir_fraction"}
    assert weights(outcome)[::4] == pytest.approx([126.849, 207.723, -178.416, -333.238], rel=1e-4)  # golden
    assert [line[:22] for line in report(outcome)["summary"]] == ["The best 50% of en are", "The best 50% of zh are"]
    for chart in report(outcome)["charts"]:
        best, random = chart["series"].values()
        assert best[chart["x"].index(0.5)] < random[chart["x"].index(0.5)]
        assert best[-1] == random[-1]


def test_other_ways_of_choosing_rerun_no_scorer(run):
    run()
    for settings, kept in (({"min": 0}, 8), ({"buckets": ["head"]}, 4), ({"keep_fraction": {"en": 1, "zh": 0}}, 8)):
        outcome = run(**settings)
        assert len(outcome.texts) == kept
        assert not outcome.computed & {"fit_dsir", "dsir"}


def test_mixed_files_are_sorted_by_language_and_sharding_changes_nothing(run):
    mixed = run(target="ref")
    apart = run(raw={"en": "raw/en.jsonl", "zh": {"path": "raw/zh.jsonl"}}, ingest={"shard_mb": 0.001})
    assert mixed.ledger == apart.ledger
    assert report(mixed) == report(apart)


def test_one_language_refits_alone(run, project):
    run()
    project.write("ref/zh.jsonl", paragraphs("zh", 20, seed=3))
    steps = run().stage("fit_dsir").steps
    assert steps["fit_dsir.en"][0].reused
    assert not steps["fit_dsir.zh"][0].reused


def test_length_does_not_decide_by_default(run, project):
    fair = paragraphs("en", 1, kind="advert", sentences=30)[0] + " " + paragraphs("en", 1, sentences=8)[0]
    project.write("data/a.jsonl", [fair, BAD[0]])
    project.write("raw/en.jsonl", paragraphs("en", 20, kind="advert", seed=2) + paragraphs("en", 10, seed=2))
    assert run().texts == [fair]
    assert run(normalize_length=False).texts == [BAD[0]]


def test_resampling_follows_the_seed(run, project):
    project.write("data/a.jsonl", [GOOD[0] + " " * i for i in range(30)])  # equal weights, different texts
    assert [document["id"] for document in run(resample=False).documents] == [str(i) for i in range(15)]
    assert run(seed=1).texts == run(seed=1, ingest={"shard_mb": 0.002}).texts != run(seed=2).texts


def test_a_recipe_without_languages_has_one_model(run):
    assert run(language=False, target="ref").texts == GOOD
    with pytest.raises(InputError, match="needs `language`"):
        run(language=False)


def test_a_language_with_no_text_is_refused_or_skipped(run):
    with pytest.raises(InputError, match="no model for zh"):
        run(target={"en": TARGET["en"]})
    with pytest.raises(InputError, match=r"dsir.raw: .*no text in zh"):
        run(raw="raw/en.jsonl")
    assert run(target={"en": TARGET["en"]}, skip=["zh"]).texts == GOOD + BAD[4:]


def test_skipping_every_kept_language_leaves_the_stage_out(run, project):
    assert run(language=write_references(project) | {"keep": "zh"}, skip=["zh"]).texts == GOOD[4:] + BAD[4:]


def test_both_chinese_scripts_weigh_the_same(run, project):
    project.write("data/a.jsonl", [GOOD[4], traditional(GOOD[4])])
    simplified, other = weights(run())
    assert other == simplified > 0


def test_the_reports_sample_is_bounded_and_ignores_sharding():
    texts = pa.array([f"text {number}" for number in range(2500)], pa.large_string())
    weighed = Weights(np.arange(2500.0), np.arange(2500.0))
    shards = (slice(0, 1200), slice(1200, 1210), slice(1210, None))
    parts = (
        draw(language, texts[rows], Weights(weighed.plain[rows], weighed.normalized[rows]))
        for rows in shards
        for language in ("zh", "en")
    )
    whole = merged(parts)
    assert len(whole) == 2000
    assert whole == pa.concat_tables([draw("en", texts, weighed), draw("zh", texts, weighed)])
    assert all(row["text"] == f"text {row['dsir']:.0f}" for row in whole.to_pylist())


def test_useless_examples_are_refused(run, project):
    with pytest.raises(InputError, match="the same text"):
        run(raw=TARGET)
    project.write("ref/en.jsonl", [" "])
    with pytest.raises(InputError, match=r"dsir.target: its files for en hold no words"):
        run()


def test_an_empty_corpus_finishes(run, project):
    project.write("data/a.jsonl", [""])
    assert report(run()) == {"summary": [], "charts": []}
