import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text.buffers import utf8
from corpusmill.text.hashing import content_hashes, draws
from corpusmill.text.units import located_units, ngrams, spaced_units, units

# Characters whose treatment the plain reference below can state.
TEXTS = st.lists(st.text(st.sampled_from("aAzZ09 \n.,-'éÉßжЖ猫狗𠀀あ。，😀\u0301\x00"), max_size=30), max_size=6)


def reference_units(text):
    found, word = [], ""
    for character in text:
        alone = character in "猫狗𠀀あ"
        if unicodedata.category(character)[0] in "LMN" and not alone:
            word += character.lower()
            continue
        found += [word] * bool(word) + [character] * alone
        word = ""
    return found + [word] * bool(word)


def array(texts):
    return pa.array(texts, pa.large_string())


@given(TEXTS)
def test_equal_units_and_only_they_get_equal_hashes(texts):
    expected = [reference_units(text) for text in texts]
    hashes, offsets = units(array(texts))
    assert np.diff(offsets).tolist() == [len(words) for words in expected]
    words = [word for text in expected for word in text]
    assert len(set(zip(words, hashes.tolist(), strict=True))) == len(set(words)) == len(set(hashes.tolist()))


@given(TEXTS)
def test_spaced_and_located_units_are_the_same_units(texts):
    expected = [reference_units(text) for text in texts]
    assert spaced_units(array(texts)).to_pylist() == [" ".join(words) for words in expected]
    (hashes, offsets), starts, ends = located_units(array(texts))
    assert hashes.tolist() == units(array(texts)).hashes.tolist()
    for i, text in enumerate(texts):
        spans = zip(starts[offsets[i] : offsets[i + 1]], ends[offsets[i] : offsets[i + 1]], strict=True)
        assert [text.encode()[start:end].decode().lower() for start, end in spans] == expected[i]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "猫"]), max_size=9), max_size=5), st.integers(1, 6))
def test_equal_ngrams_and_only_they_get_equal_hashes(texts, n):
    grams = [tuple(words[i : i + n]) for words in texts for i in range(len(words) - n + 1)]
    hashes = ngrams(units(array([" ".join(words) for words in texts])), n).hashes.tolist()
    assert len(set(zip(grams, hashes, strict=True))) == len(set(grams)) == len(set(hashes))


@given(st.lists(st.text(max_size=20), max_size=4))
def test_any_text_is_spelled_as_valid_utf8(texts):
    spaced_units(array(texts), symbols=True).validate(full=True)


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("Don't STOP, 1,024!", "don t stop 1 024"),
        ("用ＧＰＵ训练。", "用 gpu 训 练"),
        ("❤️ … !!!", ""),
        ("ภาษา abc", "ภ า ษ า abc"),
    ],
)
def test_examples(text, spelled):
    assert spaced_units(array([text])).to_pylist() == [spelled]


def test_symbols_can_be_words():
    assert spaced_units(array(["Hi, 猫！"]), symbols=True).to_pylist() == ["hi , 猫 !"]


def test_slices_chunks_and_nulls_read_as_their_texts():
    chunked = pa.chunked_array([pa.array(["skipped", "猫", None]).slice(1), pa.array(["dog"])])
    data, offsets = utf8(chunked)
    assert (bytes(data).decode(), offsets.tolist()) == ("猫dog", [0, 3, 3, 6])
    assert bytes(utf8(array(["a", "bc", "d"]).slice(1, 1)).data) == b"bc"


def test_draws_are_uniform_and_depend_on_text_purpose_and_seed():
    hashes = content_hashes(array([str(i) for i in range(20_000)]))[:, 0]
    first = draws(hashes, "split")
    assert np.histogram(first, 4, (0, 1))[0] == pytest.approx([5000] * 4, rel=0.05)
    assert np.array_equal(draws(hashes[::-1], "split"), first[::-1])
    for other in (draws(hashes, "sample"), draws(hashes, "split", seed=1)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.03
