import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text.display import aligned, command, visible
from corpusmill.text.spans import Spans, cut, lines, sentences, span_texts

TEXTS = st.lists(st.text(st.sampled_from("aB \n.!猫。”"), max_size=25), min_size=1, max_size=4)


def array(texts):
    return pa.array(texts, pa.large_string())


def squeezed(text):
    return "".join(text.split())


@given(TEXTS)
def test_lines_are_those_that_are_not_blank(texts):
    expected = [line.strip() for text in texts for line in text.split("\n") if line.strip()]
    assert span_texts(array(texts), lines(array(texts))).to_pylist() == expected


@given(TEXTS, st.randoms())
def test_cutting_sentences_leaves_exactly_the_others(texts, random):
    spans = sentences(array(texts))
    pieces = span_texts(array(texts), spans).to_pylist()
    chosen = [i for i in range(len(pieces)) if random.random() < 0.5]
    twice_and_shuffled = np.array(random.sample(chosen * 2, 2 * len(chosen)), np.int64)
    left = cut(array(texts), spans.take(twice_and_shuffled)).to_pylist()
    for row, text in enumerate(left):
        others = [piece for i, piece in enumerate(pieces) if spans.rows[i] == row and i not in chosen]
        assert squeezed(text) == squeezed("".join(others))


def test_sentences_in_both_languages():
    texts = array(['J. R. Hartley paid 3.50, e.g. in cash. "Why?" He left\n他说：“走吧！”我们就走了。好'])
    assert span_texts(texts, sentences(texts)).to_pylist() == [
        "J. R. Hartley paid 3.50, e.g. in cash.",
        '"Why?"',
        "He left",
        "他说：“走吧！”",
        "我们就走了。",
        "好",
    ]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("One. XXX Two.", "One. Two."),
        ("One. XXX\n\nTwo.", "One.\n\nTwo."),
        ("One.\n\nXXX Two.", "One.\n\nTwo."),
        ("One.\n\nXXX\n\nTwo.", "One.\n\nTwo."),
        ("XXX\n\nTwo.", "Two."),
        ("One.\nXXX", "One."),
        ("一。XXX二。", "一。二。"),
    ],
)
def test_a_cut_leaves_the_wider_break(text, left):
    start = text.encode().index(b"XXX")
    assert cut(array([text]), Spans(*np.array([[0], [start], [start + 3]]))).to_pylist() == [left]


def test_control_characters_are_spelled_out():
    assert visible("a\x1b[2J\r\n\u202e猫") == "a\\x1b[2J\\r\\n\\u202e猫"


def test_a_command_can_be_pasted_into_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("explain", tmp_path / "my corpus/r.yaml", "猫-1", "$(x)") == (
        "corpusmill explain 'my corpus/r.yaml' 猫-1 '$(x)'"
    )


def test_columns_line_up_with_chinese():
    assert aligned([("猫", 1), ("dog", 100)], right=[1]) == ["猫      1", "dog   100"]


@given(TEXTS)
def test_a_texts_sentences_do_not_depend_on_its_neighbours(texts):
    alone = [piece for text in texts for piece in span_texts(array([text]), sentences(array([text]))).to_pylist()]
    assert span_texts(array(texts), sentences(array(texts))).to_pylist() == alone
