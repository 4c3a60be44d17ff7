"""The kernels against plain Python."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.contamination.grams import distinct_grams, find_grams, key_lengths
from corpusmill.contamination.sentences import split_sentences
from corpusmill.text.spans import span_texts
from corpusmill.text.units import units
from tests.contamination.leaks import items_of, search

WORDS = st.lists(st.sampled_from(["ab", "cd", "中"]), max_size=30)


@given(st.lists(WORDS.filter(lambda words: len(words) >= 4), max_size=8), st.lists(WORDS, max_size=4))
def test_grams_of_any_length_are_found_wherever_they_stand(phrases, texts):
    phrases = [phrase[:7] for phrase in phrases]
    known, hashed = (units(pa.array(map(" ".join, lists), pa.string())) for lists in (phrases, texts))
    lengths = np.diff(known.offsets)
    grams, numbers = distinct_grams(known.hashes, known.offsets[:-1], lengths, key_lengths(lengths, np.int64(7)))
    expected = {
        (hashed.offsets[row] + at, number)
        for row, text in enumerate(texts)
        for at in range(len(text))
        for phrase, number in zip(phrases, numbers, strict=True)
        if text[at : at + len(phrase)] == phrase
    }
    assert sorted(zip(*find_grams(grams, hashed), strict=True)) == sorted(expected)
    assert len(grams.keys) == len(set(map(tuple, phrases)))


@given(st.lists(st.lists(st.sampled_from(["Ab ", "中" * 50, "。", ". ", "\n", "?!", "é"]), max_size=20).map("".join)))
def test_sentences_hold_every_unit_once(texts):
    texts = pa.array(texts, pa.string())
    parts = split_sentences(texts)
    each = np.arange(len(parts.rows))
    again = units(span_texts(texts, parts.passages(each, each)))
    assert np.array_equal(again.hashes, units(texts).hashes)
    assert np.array_equal(again.offsets, parts.bounds)
    assert ((np.diff(parts.bounds) > 0) & (np.diff(parts.bounds) <= 80)).all()


def test_coverage_is_the_share_of_distinct_ngrams_whatever_the_shards(project):
    random = np.random.default_rng(0)

    def words(count):
        return list(random.choice(["red", "green", "blue"], count))

    def grams(text):
        return {tuple(text[at : at + 8]) for at in range(len(text) - 7)}

    items, documents = [words(count) for count in range(16, 46)], [words(count) for count in range(0, 400, 10)]
    shares = [[len(grams(item) & grams(text)) / len(grams(item)) for text in documents] for item in items]
    everywhere = set().union(*map(grams, documents))
    texts, questions = [" ".join(text) + "." for text in documents], list(map(" ".join, items))
    one, many = (
        search(project, texts, questions, stock_items=99, sections={"ingest": {"shard_mb": size}})
        for size in (1, 0.005)
    )
    assert [row["contamination"] for row in many.ledger] == np.max(shares, axis=0).tolist()
    assert items_of(one) == items_of(many)
    for found, item, its_shares in zip(items_of(many), items, shares, strict=True):
        assert found["coverage"] == len(grams(item) & everywhere) / len(grams(item))
        assert [source["coverage"] for source in found["sources"]] == sorted(filter(None, its_shares))[::-1][:5]
