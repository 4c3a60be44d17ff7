"""`corpusmill calibrate`, on a run of the real pipeline."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.cli.calibrate import calibrate
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.reports.calibrate.histogram import Bins
from corpusmill.reports.calibrate.labelled import Labelled
from corpusmill.reports.calibrate.scores import keeping
from corpusmill.reports.shards import last_run
from tests.filters.prose import paragraphs, write_references
from tests.support import Project

WORDS = "heuristics_words"
# Document `en-3` has 30 words, and so on; `zh-3` has 300 characters.
RECORDS = [
    {"id": f"en-{n}", "text": " ".join((paragraphs("en", 1)[0].split() * 2)[: 10 * n])} for n in range(1, 11)
] + [{"id": f"zh-{n}", "text": "村里的长老修好了石桥。" * 10 * n} for n in range(1, 5)]
RUDE = {"id": "rude", "text": f"{paragraphs('en', 1, sentences=7)[0]} Silly \x1b[2J [bold] fool."}
VALUES = st.lists(st.floats(-1e6, 1e6, width=32) | st.sampled_from([0.0, 0.5, 1.0]), min_size=1, max_size=20)
ENDS = st.sampled_from(["high", "low"])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("calibrate"))
    project.write("data/a.jsonl", RECORDS[:7])
    project.write("data/b.jsonl", [*RECORDS[7:], RUDE])
    examples = pa.array(["Silly fool.", paragraphs("en", 1, sentences=30)[0]] * 20)
    fasttext.train(examples, ["toxic", "fine"] * 20, dim=4, epoch=50, lr=0.5).save(project.folder / "rude.bin")
    toxicity = {"model": "rude.bin", "max_score": 0.9, "skip": ["zh"]}
    project.run(language=write_references(project), heuristics={"min_words": 45}, toxicity=toxicity, until="select")
    return project


@pytest.fixture
def show(project, capsys):
    def show(score=WORDS, labels=None, name="labels.csv", **options):
        if labels is not None:
            (project.folder / name).write_text(labels, encoding="utf-8")
            options["labels"] = project.folder / name
        calibrate(project.recipe_file, score, **options)
        return re.sub(" +", " ", capsys.readouterr().out)

    return show


def test_the_recipes_threshold_with_documents_on_each_side(show):
    shown = show(language="en", examples=1)
    assert "en ≥ 45 (the recipe's) 63.6% (7 of 11)" in shown
    assert "Kept, nearest to 45:\n 50 data/a.jsonl:5\n" in shown
    assert "Not kept, nearest to 45:\n 40 data/a.jsonl:4\n" in shown
    assert sum(map(int, re.findall(r"^ [\d.]+ (\d+) [█░]+$", shown, re.MULTILINE))) == 11


def test_a_candidate_gives_a_share_for_each_language(show):
    assert re.search(
        r"en ≤ 20 \(--threshold\) 18.2% \(2 of 11\)\nzh .* 0.0% \(0 of 4\)", show(threshold=20, better="low")
    )
    assert re.search(r"zh ≥ \d+ \(--keep\) 25.0% \(1 of 4\)", show(keep=0.25))


def test_a_sentence_score_shows_the_sentence_as_text(show):
    shown = show("toxicity")
    assert "low scores are kept" in shown
    assert "\n Silly \\x1b[2J [bold] fool.\n" in shown
    assert re.search(r"en ≤ 0.9 \(the recipe's\) 90.9% \(10 of 11\) [\d.]+% \(\d+ of \d+\)", shown)


@pytest.mark.parametrize(("name", "start"), [("plot.svg", b"<svg"), ("plot.png", b"\x89PNG")])
def test_the_plot_is_written(show, tmp_path, name, start):
    show(plot=tmp_path / name)
    assert start in (tmp_path / name).read_bytes()[:500]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("labels.csv", "id,label\nen-1,0\nen-2,1\nen-3,0\nen-4,0\nen-7,1\nen-8,1\nen-9,1\nen-10,\n"),
        (
            "labels.csv",
            "\ufeffMy labels\nID;Drop;Note\r\nen-1;yes;\r\nen-2;no;\r\nen-3;Yes;\r\n"
            "en-4;yes;\r\n en-7;no;\r\nen-8;no;a\r\nen-9;NO;\r\n",
        ),
        (
            "labels.jsonl",
            "".join(
                f'{{"id": "en-{n}", "verdict": "{"bad" if n in (1, 3, 4) else "Good"}"}}\n'
                for n in (1, 2, 3, 4, 7, 8, 9)
            ),
        ),
        (
            "labels.tsv",
            "text\tkeep\n" + "".join(f"{'the stone ' * 5 * n}\t{n not in (1, 3, 4)}\n" for n in (1, 2, 3, 4, 7, 8, 9)),
        ),
    ],
    ids=["plain", "spreadsheet", "json", "texts outside the corpus"],
)
def test_labels_propose_a_threshold_with_precision_and_recall(show, project, name, labels):
    before = last_run(project.recipe_file).record.id
    shown = show(labels=labels, name=name)
    assert f"AUC 0.833. Proposed threshold: keep {WORDS} ≥ 55" in shown
    assert "≥ 55 (from the labels) 100.0% 75.0% 75.0% 100.0%" in shown
    assert [path.name for path in (project.folder / "store" / "runs" / "test").iterdir()] == [before]


def test_a_label_of_1_means_what_the_score_measures(show):
    shown = show("toxicity", labels="id,label\nrude,1\nen-9,0\nzh-1,0\nunknown,0\n")
    assert "1, true or yes means drop" in shown
    assert "did not score it: 2 (line 4, 5)" in shown
    assert "AUC 1.000" in shown


def test_labels_that_run_against_the_score_propose_nothing(show):
    shown = show(labels="id,label\nen-1,1\nen-9,0\n")
    assert "high scores do not go with keep" in shown
    assert "from the labels" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "toxcity"}, r"Did you mean 'toxicity'\?"),
        ({"score": "language"}, "no numeric score 'language'"),
        ({"language": "fr"}, "no document in fr"),
        ({"threshold": 1, "keep": 0.5}, "not both"),
        ({"labels": "id,label\nen-1,1\nen-2,maybe\n"}, r"labels\.csv:3: the label 'maybe'"),
        ({"labels": "id,label\nen-1,1\n,0\n"}, r"labels\.csv:3: it has a label and no id"),
        ({"labels": "id,label\nen-1,1\nen-2,1\n"}, "2 say keep and 0 say drop"),
        ({"labels": "id,label\nx,1\ny,0\n"}, "0 say keep and 0 say drop"),
        ({"labels": "name,label\nen-1,1\n"}, "no column named uid, text, id or url"),
        ({"labels": "id,a,b\nen-1,1,0\n"}, "--label-field: a, b"),
    ],
)
def test_what_cannot_be_done_is_explained(show, options, message):
    with pytest.raises(InputError, match=message):
        show(**options)


@given(VALUES, VALUES, ENDS)
def test_no_threshold_parts_the_labels_better_than_the_proposal(good, bad, better):
    values, keep = np.array(good + bad, np.float32), np.arange(len(good + bad)) < len(good)
    proposal = Labelled(values, keep, []).best_threshold(better)

    def gain(kept):
        return kept[keep].mean() - kept[~keep].mean()

    best = max(gain(values >= limit if better == "high" else values <= limit) for limit in values)
    assert gain(proposal.keeps(values)) == pytest.approx(best)


@given(VALUES, st.floats(0.01, 1), ENDS)
def test_a_threshold_keeps_its_share_even_when_typed_back_in(values, share, better):
    values = np.array(values, np.float32)
    threshold = keeping(share, values, better, "")
    assert threshold.keeps(values).sum() >= int(share * len(values) + 0.5)
    typed = float(str(threshold).split()[1])
    assert np.array_equal(values >= typed if better == "high" else values <= typed, threshold.keeps(values))


@given(VALUES, st.floats(-1e6, 1e6, width=32))
def test_every_value_falls_in_one_of_a_few_bins(values, threshold):
    counts = Bins(np.array(values, np.float32), [threshold], 20).counts(np.array(values, np.float32))
    assert counts.sum() == len(values)
    assert len(counts) <= 22
