"""The perplexity stages, through the pipeline."""

import pytest

from corpusmill.contract.stage import Output
from corpusmill.errors import InputError
from corpusmill.filters.perplexity import fit
from tests.filters.prose import paragraphs, shuffled, traditional, write_references

FIT = {"en": "ref/en.jsonl", "zh": "ref/zh.jsonl"}
GOOD = paragraphs("en", 4) + paragraphs("zh", 4)
BAD = [shuffled("en", text) for text in GOOD[:4]] + [shuffled("zh", text) for text in GOOD[4:]]


@pytest.fixture
def run(project):
    language = write_references(project)
    project.write("data/a.jsonl", GOOD + BAD)

    def run(keep=("en", "zh"), ingest=None, **perplexity):
        return project.run(language={**language, "keep": keep}, ingest=ingest, perplexity=perplexity)

    return run


def perplexities(outcome):
    return [row["perplexity"] for row in outcome.ledger]


def fitted_file(outcome, table, language="en"):
    (blob,) = outcome.run.blobs(Output(f"fit_perplexity.{language}", table))
    return blob


def test_each_way_of_choosing_keeps_prose_and_reruns_no_scorer(run, capfd):
    first = run(fit=FIT, keep_fraction=0.5)
    assert first.texts == GOOD
    assert {row["reason"] for row in first.ledger} == {None, "perplexity_fraction"}
    assert capfd.readouterr().err == ""

    limited = run(fit=FIT, max={"en": 10, "zh": 1e9})
    assert limited.texts == GOOD + BAD[4:]
    assert {row["reason"] for row in limited.ledger} == {None, "perplexity_max"}
    assert limited.computed == {"select", "release"}
    assert len(run(fit=FIT).texts) == 10  # 67% of eight, twice
    assert len(run(fit=FIT, buckets=["head"]).texts) == 4


def test_golden_output(run):
    outcome = run(fit=FIT)
    assert perplexities(outcome)[::4] == pytest.approx([1.90292, 1.52784, 99.9544, 103.123], rel=1e-4)


def test_one_language_refits_alone_and_sharding_changes_nothing(run, project):
    before = run(fit=FIT)
    assert perplexities(run(fit=FIT, ingest={"shard_mb": 0.001})) == perplexities(before)
    project.write("ref/zh.jsonl", paragraphs("zh", 20, seed=2))
    after = run(fit=FIT)
    steps = after.stage("fit_perplexity").steps
    assert steps["fit_perplexity.en"][0].reused
    assert not steps["fit_perplexity.zh"][0].reused
    assert perplexities(after)[:4] == perplexities(before)[:4]


def test_a_language_is_never_scored_by_another_model(run):
    with pytest.raises(InputError, match=r"no model for zh.*perplexity.skip: \[zh\]"):
        run(fit={"en": FIT["en"]})
    outcome = run(fit={"eng_Latn": FIT["en"]}, skip=["zh"], keep_fraction=0.5)
    assert outcome.texts == GOOD + BAD[4:]
    assert [row["perplexity"] is None for row in outcome.ledger] == [row["language"] == "zh" for row in outcome.ledger]


def test_a_reference_in_one_chinese_script_serves_the_other(run, project):
    project.write("data/a.jsonl", [GOOD[4], traditional(GOOD[4])])
    simplified, other = perplexities(run(fit=FIT))
    assert other == simplified


def test_skipping_every_kept_language_leaves_the_stage_out(run):
    assert run(keep=["zh"], fit={"en": FIT["en"]}, skip=["zh"]).texts == GOOD[4:] + BAD[4:]


def test_paragraphs_are_cut_and_headings_stay(run, project):
    project.write("data/a.jsonl", [f"Odd heading\n{GOOD[0]}\n{BAD[0]}\n{GOOD[1]}", f"{BAD[4]}\n{GOOD[4]}", GOOD[2]])
    outcome = run(fit=FIT, max_paragraph=10)
    assert outcome.texts == [f"Odd heading\n{GOOD[0]}\n{GOOD[1]}", GOOD[4], GOOD[2]]
    relaxed = run(fit=FIT, max_paragraph={"en": 10, "zh": 1e9})
    assert relaxed.texts[1] == f"{BAD[4]}\n{GOOD[4]}"
    assert "perplexity" not in relaxed.computed


@pytest.mark.parametrize("table", ["model", "binary"])
def test_a_fitted_model_can_be_named_and_keeps_its_preparation(run, capfd, table):
    first = run(fit=FIT)
    path = fitted_file(first, table).path
    assert perplexities(run(model={"en": path}, fit={"zh": FIT["zh"]})) == pytest.approx(perplexities(first), rel=1e-4)
    assert capfd.readouterr().err == ""
    with pytest.raises(InputError, match=r"perplexity.model.en: .*must be `units`"):
        run(keep=["en"], model={"en": {"path": path, "preparation": "none"}})


@pytest.mark.parametrize("reference", [paragraphs("en", 4, sentences=1), [GOOD[0]] * 500], ids=["four", "repeated"])
def test_tiny_references_give_a_usable_model(run, project, reference):
    project.write("ref/en.jsonl", reference)
    outcome = run(keep=["en"], fit=FIT, order=6, keep_fraction=0.5)
    assert outcome.texts == GOOD[:4]
    assert "little text" in outcome.stage("fit_perplexity").reports["fit_perplexity.en"]["summary"][1]


def test_references_with_no_words_or_too_many_are_refused(run, project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fit, "MAX_WORDS", 1000)
        with pytest.raises(InputError, match=r"perplexity.fit.en: .*more than 1,000 words"):
            run(fit=FIT)
    monkeypatch.setattr(fit, "MAX_NGRAMS", 100)
    with pytest.raises(InputError, match=r"perplexity.fit.en: .*100 n-grams"):
        run(fit=FIT)
    project.write("ref/en.jsonl", ["\u200b", " \n"])
    with pytest.raises(InputError, match=r"perplexity.fit.en: .*no words"):
        run(fit=FIT)


def test_an_empty_corpus_finishes(run, project):
    project.write("data/a.jsonl", [""])
    assert run(fit=FIT, max_paragraph=10).texts == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs `fit"),
        ({"fit": FIT, "model": {"en": "en.arpa"}}, "en has both"),
        ({"model": "en.arpa"}, r"perplexity\.model: say which language"),
        ({"fit": FIT, "order": 7}, "order"),
        ({"fit": FIT, "prune": [0, 2, 1]}, "never fall"),
        ({"fit": FIT, "prune": 1}, "start with 0"),
        ({"model": {"en": {"path": "en.bin", "preparation": "ccnet"}}}, "needs `sentencepiece`"),
        ({"model": {"en": {"path": "en.bin", "sentencepiece": "sp"}}}, "set `preparation`"),
    ],
)
def test_bad_settings_are_named(run, settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)
