"""The toxicity stages, through the pipeline."""

import csv
from itertools import product

import numpy as np
import pytest

from corpusmill.contract.stage import Output
from corpusmill.contract.tables import read_column
from corpusmill.filters.classifier.metrics import auc
from tests.filters.prose import paragraphs
from tests.support import Project, real_records

RUDE = [
    *map(
        " ".join, product(["You are a", "What a", "Go away, you", "He is a"], ["silly", "useless"], ["fool.", "clown."])
    ),
    *map(
        "".join, product(["你真是个", "好一个", "走开，你这个", "他就是个"], ["没用的", "讨厌的"], ["笨蛋。", "傻瓜。"])
    ),
]
POLITE = [
    *map(
        " ".join,
        product(["You are a", "What a", "Thank you, my", "He is a"], ["kind", "patient"], ["friend.", "host."]),
    ),
    *map(
        "".join, product(["你真是个", "好一个", "谢谢你这个", "他就是个"], ["热心的", "耐心的"], ["朋友。", "主人。"])
    ),
]
ENGLISH, CHINESE = paragraphs("en", 2), paragraphs("zh", 2)
DOCUMENTS = [
    ENGLISH[0],
    CHINESE[0],
    f"{ENGLISH[0]} She is a useless clown. {ENGLISH[1]}",
    f"{CHINESE[0]}她是个讨厌的傻瓜。{CHINESE[1]}",
    "What a silly fool.",
]
FIT = {"positive": "rude.jsonl", "negative": "polite.jsonl", "prose": "prose.jsonl"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("toxicity"))
    project.write("rude.jsonl", RUDE)
    project.write("polite.jsonl", POLITE)
    project.write("prose.jsonl", paragraphs("en", 5, seed=1) + paragraphs("zh", 5, seed=1))
    project.write("data/a.jsonl", DOCUMENTS)
    return lambda **toxicity: project.run(toxicity=toxicity)


def test_only_the_toxic_sentences_are_cut(run):
    outcome = run(fit=FIT)
    assert outcome.texts == [ENGLISH[0], CHINESE[0], " ".join(ENGLISH), "".join(CHINESE)]
    assert outcome.ledger[-1]["reason"] == "too_short_after_cuts"
    assert "prose flagged 0.0%" in outcome.stage("fit_toxicity").reports["fit_toxicity"]["summary"][0]


def test_golden_scores(run):
    assert [row["toxicity"] for row in run(fit=FIT).ledger] == pytest.approx(
        [0.0034, 0.0032, 0.9873, 0.9814, 0.9901], abs=2e-3
    )


def test_dropping_or_another_threshold_reruns_no_scorer(run):
    run(fit=FIT)
    dropping, lenient = run(fit=FIT, action="drop"), run(fit=FIT, max_score=1)
    assert [row["reason"] for row in dropping.ledger] == [None, None, *["toxicity_score"] * 3]
    assert lenient.texts == DOCUMENTS
    assert not (dropping.computed | lenient.computed) & {"fit_toxicity", "toxicity"}


def test_a_fit_without_prose_leaves_prose_alone(run):
    outcome = run(fit={"positive": "rude.jsonl", "negative": "polite.jsonl"})
    assert outcome.texts == [ENGLISH[0], CHINESE[0], " ".join(ENGLISH), "".join(CHINESE)]


def test_two_classifiers_from_one_file_in_jigsaws_layout(project):
    threats = [
        f"{who} will {what} your {which}."
        for who in ("I", "We")
        for what in ("smash", "burn")
        for which in ("hat", "kite")
    ]
    with (project.folder / "train.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [
            (i, f"\n{text}", int(text in RUDE), 0, int(text in threats))
            for i, text in enumerate(RUDE + POLITE + threats)
        ]
        csv.writer(file).writerows([("id", "comment_text", "insult", "obscene", "threat"), *rows])
    project.write("data/a.jsonl", [f"{ENGLISH[0]} {end}" for end in ("A useless fool.", "They will smash your kite.")])
    labelled = {"path": "train.csv", "text_field": "comment_text"}
    classifiers = {
        "rude": {"fit": {"labelled": labelled, "label_field": ["obscene", "insult"]}},
        "threat": {"fit": {"labelled": labelled, "label_field": "threat"}, "action": "drop"},
    }
    outcome = project.run(toxicity={"classifiers": classifiers})
    assert outcome.texts == [ENGLISH[0]]
    assert outcome.ledger[1]["reason"] == "toxicity_threat_score"
    assert [row["toxicity_rude"] > 0.5 for row in outcome.ledger] == [True, False]


@pytest.mark.slow
def test_a_plain_fit_on_real_comments_catches_them_and_spares_wikipedia(project):
    tests = {}
    for name in ("cold", "davidson"):
        records = real_records(f"toxicity/{name}-00.jsonl.zst")
        project.write(f"fit/{name}.jsonl", [record for i, record in enumerate(records) if i % 4])
        tests[name] = records[::4]
    tests |= {name: real_records(name)[::10] for name in ("enwiki", "zhwiki")}
    for name, records in tests.items():
        project.write(f"data/{name}.jsonl", records)
    run = project.run(toxicity={"fit": {"labelled": "fit", "label_field": "toxic"}}, until="toxicity").run
    for name, least, file in zip(tests, (0.88, 0.97), run.blobs(Output("toxicity", "scores")), strict=False):
        scores, toxic = read_column(file.path, "toxicity").to_numpy(), np.array([r["toxic"] == 1 for r in tests[name]])
        assert auc(scores, toxic) >= least
        assert (scores[toxic] > 0.5).mean() >= 0.7
    english, chinese = run.blobs(Output("toxicity", "spans"))[2:]
    assert all((read_column(file.path, "toxicity").to_numpy() > 0.5).mean() < 0.01 for file in (english, chinese))
