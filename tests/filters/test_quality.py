"""The quality stages, through the pipeline."""

import random

import fasttext as library
import numpy as np
import pyarrow as pa
import pytest

from corpusmill.contract.stage import Output
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.classifier.metrics import auc
from tests.filters.prose import paragraphs, traditional, write_references
from tests.support import Project, real_path

FIT = {"positive": "ref/*.jsonl", "negative": "neg/*.jsonl"}
GOOD = paragraphs("en", 3) + paragraphs("zh", 3)
BAD = paragraphs("en", 3, kind="advert") + paragraphs("zh", 3, kind="advert")


def fill(project, negatives=("en", "zh")):
    for language in negatives:
        project.write(f"neg/{language}.jsonl", paragraphs(language, 20, kind="advert", seed=1))
    project.write("data/a.jsonl", GOOD + BAD)
    return write_references(project)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs that share one store, so that the model is fitted once."""
    project = Project(tmp_path_factory.mktemp("quality"))
    language = fill(project)
    return lambda **quality: project.run(language=language, quality=quality)


def scores(outcome, column="quality"):
    return [row[column] for row in outcome.ledger]


def model_file(outcome):
    (file,) = outcome.run.blobs(Output("fit_quality", "model"))
    return file


def public_model(path, good, bad, labels=("hq", "cc")):
    fasttext.train(pa.array([good, bad] * 20), labels * 20, dim=4, epoch=20, lr=0.5).save(path)
    return library.load_model(str(path))


def test_a_few_dozen_paragraphs_fit_a_small_model_for_both_languages(run):
    outcome = run(fit=FIT)
    assert outcome.texts == GOOD
    assert {row["reason"] for row in outcome.ledger} == {None, "quality_score"}
    assert model_file(outcome).size < 200_000
    report = outcome.stage("fit_quality").reports["fit_quality"]
    assert report["auc"] == {"en": 1, "zh": 1}
    assert report["tables"][0]["rows"][4] == [0.5, 1, 1]


def test_golden_scores(run):
    assert scores(run(fit=FIT))[::3] == pytest.approx([0.9828, 0.9869, 0.0146, 0.0156], abs=2e-3)


def test_a_new_way_to_choose_reruns_no_scorer(run):
    run(fit=FIT)
    for settings, kept in (
        ({"min_score": 0}, 12),
        ({"keep_fraction": 0.67}, 8),
        ({"min_score": {"eng_Latn": 0, "zh": 1}}, 6),
    ):
        outcome = run(fit=FIT, **settings)
        assert len(outcome.texts) == kept
        assert not outcome.computed & {"fit_quality", "quality"}
    assert {row["reason"] for row in run(fit=FIT, pareto_alpha=9).ledger[6:]} == {"quality_pareto"}


def test_a_fitted_file_carries_its_label_and_preparation(run):
    fitted = run(fit=FIT)
    assert scores(run(model=model_file(fitted).path)) == scores(fitted)
    assert library.load_model(str(model_file(fitted).path)).predict(["buy cheap shoes"])[0] == [["__label__negative"]]


def test_case_punctuation_layout_and_length_do_not_move_a_score(run, project):
    text = f"{GOOD[0]} {BAD[0]}"
    project.write("data/a.jsonl", [text, text.upper().replace(" ", " *\n"), " ".join([text] * 20), "?!"])
    plain, dressed, repeated, wordless = scores(project.run(quality={"model": model_file(run(fit=FIT)).path}))
    assert dressed == plain
    assert repeated == pytest.approx(plain, abs=0.02)
    assert wordless == 0


def test_classes_that_differ_only_in_length_and_format_teach_nothing(project):
    draw, words = random.Random(0), [f"w{number}" for number in range(300)]
    long = [".\n".join(draw.choices(words, k=200)).upper() for _ in range(120)]
    short = [" ".join(draw.choices(words, k=20)) for _ in range(120)]
    project.write("ref/a.jsonl", long[:60])
    project.write("neg/a.jsonl", short[:60])
    project.write("data/a.jsonl", long[60:] + short[60:])
    outcome = project.run(quality={"fit": FIT, "min_score": 0})
    assert 0.35 < auc(np.array(scores(outcome)), np.arange(120) < 60) < 0.65
    assert "little better than chance" in outcome.stage("fit_quality").reports["fit_quality"]["summary"][0]


def test_a_language_with_examples_of_one_class_is_refused_unless_skipped(project):
    language = fill(project, negatives=["en"])
    with pytest.raises(InputError, match=r"Chinese text needs .* negative .* have 0\..*`quality\.skip: \[zh\]`"):
        project.run(language=language, quality={"fit": FIT})
    with pytest.raises(InputError, match="6 of 12 documents are Chinese text, which the model does not know"):
        project.run(quality={"fit": FIT})
    outcome = project.run(language=language, quality={"fit": FIT, "skip": ["zh"]})
    assert outcome.texts == GOOD + BAD[3:]
    assert [score is None for score in scores(outcome)] == ([False] * 3 + [True] * 3) * 2
    assert "桥" not in library.load_model(str(model_file(outcome).path)).words
    with pytest.raises(InputError, match="does not know zh"):
        project.run(language=language, quality={"model": model_file(outcome).path})


def test_grades_in_one_shuffled_file_give_the_model_that_two_files_give(project):
    fill(project)
    by_files = project.run(quality={"fit": FIT})
    graded = [
        {"text": text, "review": {"grade": grade}}
        for language in ("zh", "en")
        for grade, texts in (
            ("2", paragraphs(language, 20, kind="advert", seed=1)),
            (3.5, paragraphs(language, 30, seed=1)),
        )
        for text in reversed(texts)
    ]
    project.write("graded.jsonl", [*graded, {"text": "Nobody graded this."}, graded[0]])
    fit = {"labelled": "graded.jsonl", "label_field": "review.grade"}
    assert model_file(project.run(quality={"fit": fit | {"positive_from": 3}})).digest == model_file(by_files).digest
    with pytest.raises(InputError, match=r"graded\.jsonl:1: the grade 2 is over 1\. Set `positive_from`"):
        project.run(quality={"fit": fit})
    with pytest.raises(InputError, match=r"label_field: no record .* a field 'label' \(its other fields: review\)"):
        project.run(quality={"fit": {"labelled": "graded.jsonl"}})
    project.write("more.jsonl", [{"text": "Graded under another name.", "mark": 5}])
    with pytest.raises(InputError, match=r"no record of more\.jsonl has a field 'review\.grade'"):
        project.run(quality={"fit": fit | {"positive_from": 3, "labelled": ["graded.jsonl", "more.jsonl"]}})


def test_public_models_read_text_as_they_were_trained(project):
    english = public_model(project.folder / "en.bin", "Clear Prose, here.", "clear prose here")
    chinese = public_model(project.folder / "zh.bin", "石 桥", "快 来", labels=("a", "b"))
    project.write("data/a.jsonl", ["Clear\nProse,", "clear prose"])
    wanted = [
        dict(zip(*english.predict(line, k=2), strict=True))["__label__hq"] for line in ("Clear Prose,", "clear prose")
    ]
    assert wanted[0] > 0.5 > wanted[1]
    outcome = project.run(
        quality={"model": "en.bin", "classifiers": {"crawl": {"model": "en.bin", "label": "cc", "min_score": 0}}}
    )
    assert scores(outcome) == pytest.approx(wanted)
    assert scores(outcome, "quality_crawl") == pytest.approx([1 - score for score in wanted], abs=1e-4)

    project.write("data/a.jsonl", ["石桥", "快来"])
    with pytest.raises(InputError, match=r"quality\.label: name one of zh\.bin's labels: (a, b|b, a)"):
        project.run(quality={"model": "zh.bin"})
    outcome = project.run(quality={"model": "zh.bin", "label": "__label__a"})
    assert scores(outcome)[0] == pytest.approx(chinese.predict("石 桥")[1][0])
    assert outcome.texts == ["石桥"]


def test_a_public_english_model_does_not_score_chinese_silently(project):
    language = fill(project)
    public_model(project.folder / "en.bin", "the stone bridge", "cheap shoes")
    with pytest.raises(InputError, match=r"en\.bin does not know zh.*`quality\.skip: \[zh\]`"):
        project.run(language=language, quality={"model": "en.bin"})
    with pytest.raises(InputError, match="there is no model for zh"):
        project.run(language=language, quality={"model": "en.bin", "languages": "en"})
    project.write("data/a.jsonl", paragraphs("en", 30) + paragraphs("zh", 1))
    reports = project.run(quality={"model": "en.bin", "min_score": 0}).stage("quality").reports
    assert "1 of 31 documents are Chinese" in reports["quality.script-check"]["summary"][0]


def test_a_public_model_of_chinese_words_gets_words_and_one_of_whole_sentences_is_refused(project):
    language = fill(project) | {"keep": ["zh"]}
    project.write("data/a.jsonl", ["村里的长老修好了石桥", "点击这里购买便宜鞋子"])
    words = public_model(
        project.folder / "words.bin", "村里 的 长老 修好 了 石桥", "点击 购买 便宜 鞋子", ("edu", "spam")
    )
    outcome = project.run(language=language, quality={"model": "words.bin"})
    assert scores(outcome)[0] == pytest.approx(words.predict("村里 的 长老 修好 了 石桥")[1][0])
    assert outcome.texts == ["村里的长老修好了石桥"]

    unsplit = paragraphs("zh", 20) + paragraphs("zh", 20, kind="advert")
    fasttext.train(pa.array(unsplit), ["hq"] * 20 + ["cc"] * 20, dim=4).save(project.folder / "unsplit.bin")
    with pytest.raises(InputError, match=r"unsplit\.bin does not know zh.*spaces between its words"):
        project.run(language=language, quality={"model": "unsplit.bin"})


def test_the_script_of_chinese_is_not_taken_for_its_quality(project):
    project.write("ref/a.jsonl", paragraphs("zh", 20, seed=1))
    project.write("neg/a.jsonl", map(traditional, paragraphs("zh", 20, kind="advert", seed=1)))
    project.write("data/a.jsonl", [GOOD[3], traditional(GOOD[3]), BAD[3], traditional(BAD[3])])
    good, good_again, bad, bad_again = scores(project.run(quality={"fit": FIT}))
    assert good == good_again > 0.5 > bad == bad_again


def test_a_classifier_that_skips_every_kept_language_is_left_out(project):
    language = fill(project) | {"keep": ["zh"]}
    outcome = project.run(language=language, quality={"fit": FIT, "skip": ["cmn_Hani"]})
    assert outcome.texts == GOOD[3:] + BAD[3:]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "give a fastText classifier as `model`, or examples under `fit`"),
        ({"fit": FIT, "model": "a.bin"}, "not both"),
        ({"fit": {"positive": "a"}}, "give `positive` and `negative` files"),
        ({"fit": FIT | {"positive_from": 3}}, "`positive_from` applies to `labelled` files"),
        ({"fit": FIT, "min_score": {"zh-Hans": 0.1, "zh-Hant": 0.9}}, "zh-Hans and zh-Hant both stand for zh"),
        ({"fit": FIT, "label": "hq"}, "`label` describes a `model`"),
        ({"min_score": 0.2, "classifiers": {"a": {"model": "a.bin"}}}, r"quality\.min_score applies to no model"),
        (
            {"fit": {"positive": "data", "negative": "data"}},
            "needs 3 or more different negative records in it, and the files have 1",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused(project, settings, message):
    project.write("data/a.jsonl", ["One line, repeated."] * 9)
    with pytest.raises(InputError, match=message):
        project.run(quality=settings)


@pytest.mark.slow
def test_wikipedia_is_told_from_web_text_of_the_same_lengths(project):
    from benchmarks.quality_accuracy import write_examples

    real_path("web_hplt")
    tests = write_examples(project.folder)
    for language in ("en", "zh"):
        _, good, bad = tests[f"Wikipedia against web, {language}"]
        project.write("data/a.jsonl", good + bad)
        found = scores(project.run(quality={"fit": {"positive": "good", "negative": "bad"}}))
        assert auc(np.array(found), np.arange(len(found)) < len(good)) >= 0.97
