"""The rules, on a scorer whose score is the number that a document starts with."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from corpusmill.contract.rules import Bounds, Cut, Pareto, Ranks, Selection
from corpusmill.contract.stage import Output, Stage, Step
from corpusmill.contract.tables import read_text, write_table
from corpusmill.pipeline import graph


def score(job, out):
    words = [text.split() for text in read_text(job).to_pylist()]
    values = pa.array([float(number) for number, *_ in words], pa.float32())
    write_table(out / "scores.parquet", {"score": values, "language": [language for _, language, *_ in words]})
    texts = enumerate(read_text(job).to_pylist())
    rows, starts = zip(*[(row, text.index("CUT")) for row, text in texts if "CUT" in text] or [(0, 0)], strict=True)
    write_table(out / "spans.parquet", {"row": rows, "start": starts, "end": [start + 3 for start in starts]})


@pytest.fixture
def select(project, monkeypatch):
    def run(texts, *rules, **sections):
        def declare(_, corpus, stages):
            step = Step("score", f"{__name__}:score", 1, per_shard={"text": corpus.text})
            stages.add(Stage("heuristics", "", [step]))
            return replace(corpus.scored(step.output("scores"), rules), language=step.output("scores"))

        monkeypatch.setitem(graph.CURATION, "heuristics", declare)
        project.write("data/a.jsonl", texts)
        return project.run(heuristics={}, **sections)

    return run


def best(fraction, **more):
    return Ranks(column="score", reason="rank", best="high", bands=((0, fraction),), **more)


def test_a_score_equal_to_its_limit_is_kept_and_the_ledger_gives_both(select):
    outcome = select(["0.65 en", "0.5 en", "0.1 zh"], Bounds(column="score", reason="low", min=0.65, languages=("en",)))
    assert outcome.texts == ["0.65 en", "0.1 zh"]
    row = outcome.ledger[1]
    assert (row["stage"], row["reason"], row["value"], row["limit"]) == ("select", "low", 0.5, 0.65)


def test_a_missing_score_is_an_error(select):
    with pytest.raises(RuntimeError, match="1 documents have no `score` score"):
        select(["nan en", "1 en"], Bounds(column="score", reason="low", min=0.5))


@pytest.mark.parametrize("shard_mb", [32, 0.0002])
def test_fractions_are_exact_for_each_language_and_ties_go_to_the_earlier(select, shard_mb):
    texts = [f"{i % 3} en {i}" for i in range(30)] + [f"{100 + i} zh" for i in range(10)]
    outcome = select(texts, best(0.5), ingest={"shard_mb": shard_mb})
    english = [text for i, text in enumerate(texts[:30]) if i % 3 == 2 or (i % 3 == 1 and i < 15)]
    assert outcome.texts == english + texts[35:]
    assert {row["limit"] for row in outcome.ledger if not row["kept"]} == {1, 105}


@pytest.mark.parametrize(("fraction", "kept"), [(0, 0), (1, 4)])
def test_none_or_all(select, fraction, kept):
    assert len(select(["1 en"] * 4, best(fraction)).texts) == kept


def test_buckets(select):
    rules = Selection(buckets=("head", "tail")).rank_rules("score", None, "low")
    assert [int(text[0]) for text in select([f"{i} en" for i in range(10)], *rules).texts] == [0, 1, 2, 6, 7, 8, 9]


def test_a_share_is_of_the_language_and_not_of_what_other_scorers_leave(select):
    outcome = select([f"{i} en" for i in range(10)], Bounds(column="score", reason="high", max=8), best(0.5))
    assert [int(text[0]) for text in outcome.texts] == [5, 6, 7, 8]


def test_pareto_keeps_with_gpt3s_probability(select):
    texts = [f"{value} en {i}" for value in (0.5, 0.9, 1) for i in range(3000)]
    kept = Counter(t.split()[0] for t in select(texts, Pareto(column="score", reason="p", alpha=9, seed=0)).texts)
    assert [kept[value] / 3000 for value in ("0.5", "0.9", "1")] == pytest.approx([1.5**-9, 1.1**-9, 1], abs=0.025)


def test_resampling_follows_the_weights_and_the_seed_but_not_order_or_sharding(select):
    texts = [f"{weight} en {i}" for i in range(5000) for weight in (1, 3)]
    kept = select(texts, best(0.05, gumbel_seed=0)).texts
    assert len(kept) == 500
    assert np.mean([text[0] == "3" for text in kept]) == pytest.approx(0.75, abs=0.05)
    assert set(select(texts[::-1], best(0.05, gumbel_seed=0), ingest={"shard_mb": 0.05}).texts) == set(kept)
    assert len(set(select(texts, best(0.05, gumbel_seed=1)).texts) & set(kept)) < 100


def test_cuts_reach_the_text_and_the_ledger_and_length_is_checked_again(select):
    rule = Cut(spans=Output("score", "spans"), reason="rude")
    outcome = select(["1 en a CUT b", "1 en CUT", "1 en"], rule, select={"min_units_after_cuts": 3})
    assert outcome.texts == ["1 en a b", "1 en"]
    assert outcome.ledger[0]["cuts"] == [{"stage": "select", "reason": "rude", "start": 7, "end": 10}]
    assert outcome.ledger[1]["reason"] == "too_short_after_cuts"
