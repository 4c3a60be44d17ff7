"""The kernels, against the same definitions in plain Python."""

import re
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.filters.heuristics import measure as measuring
from corpusmill.filters.heuristics.line_rules import lines_to_cut
from corpusmill.filters.heuristics.repetition import DUPLICATE_NGRAMS, TOP_NGRAMS, repeated_bytes
from corpusmill.text.units import located_units
from tests.filters.test_language import CHINESE, ENGLISH

PIECES = ["the", "Of", "café", "42", "x1", "猫", "的", "。", "#", "{", "...", "…", "-", ".", " ", " ", "\n", "\n\n"]
documents = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def scores(*texts):
    return pa.table(measuring.measure(pa.array(texts, pa.large_string()))).to_pylist()


def test_golden_scores():
    (english, chinese) = scores(f"# Boats\n\n{ENGLISH}\n- Tickets: 12 {{adult}}...\n\n# Boats", CHINESE + CHINESE[:30])
    assert {name: round(value, 3) for name, value in english.items() if value} == {
        "words": 87.0,
        "word_length": 4.241,
        "hashes_per_word": 0.022,
        "ellipses_per_word": 0.011,
        "bullet_line_fraction": 0.25,
        "ellipsis_line_fraction": 0.25,
        "alpha_word_fraction": 0.956,
        "stop_words": 5.0,
        "duplicate_paragraph_fraction": 0.333,
        "duplicate_paragraph_text_fraction": 0.015,
        "duplicate_line_fraction": 0.25,
        "duplicate_line_text_fraction": 0.015,
        "top_2gram_fraction": 0.038,
        "curly_brackets_per_word": 0.011,
        "sentences": 7.0,
        "punctuated_line_fraction": 0.5,
        "short_line_fraction": 0.75,
        "lines_per_word": 0.044,
    }
    assert {name: round(value, 3) for name, value in chinese.items() if value} == {
        "words": 137.5,
        "alpha_word_fraction": 1.0,
        "stop_words": 12.0,
        "top_2gram_fraction": 0.025,
        "top_3gram_fraction": 0.042,
        "top_4gram_fraction": 0.05,
        "duplicate_5gram_fraction": 0.1,
        "duplicate_6gram_fraction": 0.083,
        "duplicate_7gram_fraction": 0.092,
        "duplicate_8gram_fraction": 0.108,
        "duplicate_9gram_fraction": 0.117,
        "duplicate_10gram_fraction": 0.067,
        "sentences": 9.0,
        "punctuated_line_fraction": 1.0,
        "lines_per_word": 0.007,
    }


@given(documents)
def test_counts_match_plain_python(text):
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    tokens = re.findall(r"[^\s猫的。…]+", text)
    words, unspaced = [token for token in tokens if re.search(r"\w", token)], len(re.findall("[猫的]", text)) / 1.6
    paragraphs = [sorted(map(str.strip, block.strip().split("\n"))) for block in re.split(r"\n\s*\n", text.strip())]
    alpha_words = [word for word in words if any(map(str.isalpha, word))]
    repeated = [line for number, line in enumerate(lines) if line in lines[:number]]

    def ratio(part, whole):
        return part / whole if whole else 0

    expected = {
        "words": len(words) + unspaced,
        "word_length": ratio(sum(map(str.isalnum, "".join(words))), len(words)),
        "hashes_per_word": text.count("#") / (len(tokens) + unspaced or 1),
        "ellipses_per_word": len([run for run in re.findall("[.…]+", text) if run.strip(".") or len(run) > 2])
        / (len(tokens) + unspaced or 1),
        "alpha_word_fraction": ratio(len(alpha_words) + unspaced, len(tokens) + unspaced),
        "bullet_line_fraction": ratio(sum(line[0] == "-" for line in lines), len(lines)) * (len(lines) > 2),
        "ellipsis_line_fraction": ratio(sum(line.endswith(("...", "…")) for line in lines), len(lines))
        * (len(lines) > 2),
        "duplicate_line_fraction": ratio(len(repeated), len(lines)),
        "duplicate_line_text_fraction": ratio(len("".join(repeated).encode()), len(text.encode())),
        "duplicate_paragraph_fraction": 1 - len(set(map(tuple, paragraphs))) / len(paragraphs),
    }
    (found,) = scores(text)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@given(st.lists(st.lists(st.sampled_from(["a", "bb", "a a a a", "ccc a bb"]), max_size=40).map(" ".join), max_size=3))
@pytest.mark.parametrize("scale", [1, 1.6])
def test_repeated_runs_match_plain_python(scale, texts):
    def top(words, n):
        runs = [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]
        run, count = Counter(runs).most_common(1)[0] if runs else ((), 0)
        starts = np.cumsum([0, *(len(word) + 1 for word in words)])
        covered = {at for i, other in enumerate(runs) if other == run for at in range(starts[i], starts[i + n] - 1)}
        return len(covered) if count > 1 else 0

    def duplicate(words, n):
        seen, total, at = set(), 0, 0
        while at + n <= len(words):
            run = tuple(words[at : at + n])
            total, at = (total + len("".join(run)), at + n) if run in seen else (total, at + 1)
            seen.add(run)
        return total

    found = repeated_bytes(*located_units(pa.array(texts, pa.large_string())), np.full(len(texts), float(scale)))
    for words, row in zip(map(str.split, texts), found.tolist(), strict=True):
        tops = [top(words, round(n * scale)) for n in TOP_NGRAMS]
        assert row == tops + [duplicate(words, round(n * scale)) for n in DUPLICATE_NGRAMS]


@given(st.lists(documents | st.text() | st.sampled_from(["lorem", "ipsum"]), max_size=5))
def test_scores_are_finite_and_independent_of_neighbours(texts):
    together = scores(*texts)
    assert together == [scores(text)[0] for text in texts]
    for row in together:
        assert all(0 <= value <= (1 if name.endswith("fraction") else 1e6) for name, value in row.items())


def test_batches_do_not_change_scores(monkeypatch):
    texts = ["", ENGLISH, "", CHINESE, "a", ENGLISH * 2, ""]
    whole = scores(*texts)
    monkeypatch.setattr(measuring, "_BATCH_BYTES", 100)
    assert scores(*texts) == whole


def test_a_notice_is_found_at_any_offset():
    texts = pa.array(["x" * size + "\nPrivacy Policy" for size in range(1, 300)])
    assert len(lines_to_cut(texts, {"policy": np.ones(len(texts), np.bool_)})[0].rows) == len(texts)


@given(st.lists(st.sampled_from(["a", "b" * 499, "c" * 1000, " ", "猫" * 400]), min_size=1, max_size=8).map("".join))
def test_long_words_match_plain_python(line):
    spans, _ = lines_to_cut(pa.array([line]), {"long_word": np.ones(1, np.bool_)})
    assert len(spans.rows) == any(len(word) > 1000 for word in re.split("[ 猫]", line))


@pytest.mark.parametrize("piece", ["ferry boat ", "渡轮", "a", pytest.param("a\n", marks=pytest.mark.slow)])
def test_a_20_mb_document_takes_memory_in_proportion(piece):
    text = piece * (20_000_000 // len(piece.encode()))
    scores(piece)
    tracemalloc.start()
    (row,) = scores(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row["top_2gram_fraction"] > 0.9 or row["word_length"] == 20_000_000
    assert peak < 100 * 20_000_000
