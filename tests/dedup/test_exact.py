import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.dedup import repeats
from corpusmill.dedup.bloom import BloomFilter
from corpusmill.errors import InputError
from tests.dedup.texts import dropped, report


def random_keys(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, (2, count), np.uint64)


def test_the_first_copy_stays_and_the_others_name_it(project):
    project.write("data/a.jsonl", ["cat", "dog", "cat", "Cat", "cat.", "猫", "狗", "猫", "cat"])
    outcome = project.run(exact_dedup={})
    assert dropped(outcome) == {2: 0, 7: 5, 8: 0}
    row = outcome.ledger[2]
    assert (row["stage"], row["reason"], row["similarity"], row["limit"]) == ("exact_dedup", "exact_duplicate", 1, 1)
    clusters = report(outcome, "exact_dedup")["clusters"]
    assert (clusters["count"], clusters["largest"]) == (2, 3)


def test_an_overfull_filter_loses_no_unique_document(project, monkeypatch):
    monkeypatch.setattr(repeats, "BloomFilter", lambda items, rate: BloomFilter(items // 1000, rate))
    project.write("data/a.jsonl", [f"document {i}" for i in range(5000)] + ["document 7"])
    outcome = project.run(exact_dedup={})
    assert dropped(outcome) == {5000: 7}
    assert report(outcome, "exact_dedup")["bloom"]["false_hits"] > 4900


def test_the_report_sizes_the_filter(project):
    project.write("data/a.jsonl", [f"document {i}" for i in range(2000)])
    bloom = report(project.run(exact_dedup={"false_positive_rate": 1e-15}), "exact_dedup")["bloom"]
    assert (bloom["items"], bloom["hashes"], bloom["false_hits"]) == (2000, 50, 0)
    assert bloom["hashes"] == round(math.log(2) * 8 * bloom["bytes"] / bloom["items"])
    assert bloom["fill"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("rate", [0, 1, -0.1])
def test_an_impossible_rate_is_refused(project, rate):
    with pytest.raises(InputError, match=r"exact_dedup\.false_positive_rate"):
        project.run(exact_dedup={"false_positive_rate": rate})


@pytest.mark.parametrize("rate", [0.1, 0.01])
def test_a_full_filter_has_the_rate_that_was_asked_for(rate):
    bloom, keys = BloomFilter(400_000, rate), random_keys(410_000)
    assert bloom.add(*keys)[-20_000:].mean() == pytest.approx(rate, rel=0.25)
    assert bloom.add(*keys).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.booleans())), st.booleans())
def test_confirmation_finds_exactly_the_repeats(items, chained):
    seen, expected, hits = {}, [], []
    for place, (high, low, false_hit) in enumerate(items):
        hits.append(false_hit or (high, low) in seen)
        if (high, low) in seen:
            expected.append((place, seen[high, low]))
        if chained or (high, low) not in seen:
            seen[high, low] = place
    high, low = (np.array([item[i] for item in items], np.uint64) for i in (0, 1))
    later, earlier = repeats.confirm(high, low, np.array(hits, np.bool_), chained=chained)
    assert list(zip(later, earlier, strict=True)) == expected
