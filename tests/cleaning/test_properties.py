"""What holds for any text: generated, hostile or real."""

import re
import sys
import unicodedata
from functools import cache

import numpy as np
import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.data import DATA
from corpusmill.cleaning.cleaner import Cleaner, built_in_repairs
from corpusmill.cleaning.passages import passages, trigger_table
from corpusmill.cleaning.repair import NestedTooDeeply
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.cleaning.whitespace import tidy
from tests.support import real_path, real_records

FRAGMENTS = [
    *["-{", "}-", "zh-cn:", "zh-tw:", ";", "H|", "A|", "-|", "=>", "{{", "}}", "formatnum:", "lang-en|"],
    *["[[", "]]", "|", "&#10;", "&nbsp;", "Ã", "©", "â€"],
    *["'''", "==", "|-", "__TOC__", "<ref>", "</ref>", "<b>", "</b>", "<br>", "<p>", "&amp;", "&lt;"],
    *["（", "）", "(", ")", "《", "》", "“", "”", "，", ", ", "：", "`", "```", "# ", "{", "=", "\\", "$"],
    *["\n", "\n\n", "\r", " ", "  ", "\t", "\xa0", "\u3000", "\u200b", "\u200d", "\x00", "\x93", "\u0301"],
    *["word", "Two words", "e", "中文", "軟體", "。", "7", "a@b.org", "13800138000", "." + " plain text" * 20 + "\n"],
]  # fmt: skip
dirty_texts = st.lists(st.sampled_from(FRAGMENTS) | st.integers(0, 0xD7FF).map(chr), max_size=30).map("".join)
words = st.text("abcXYZéß", min_size=1, max_size=8) | st.text("天地人軟體", min_size=1, max_size=8)
sentences = st.lists(words, min_size=1, max_size=8).map(lambda chosen: " ".join(chosen) + ".")
prose = st.lists(sentences, min_size=1, max_size=6).map("\n".join)


@cache
def cleaner(pii=False):
    return Cleaner(CleanSettings(pii=pii))


def clean(text, pii=False):
    return cleaner(pii).clean(text.encode()).text.decode()


@settings(max_examples=300)
@given(dirty_texts, st.booleans())
def test_cleaning_twice_equals_cleaning_once(text, pii):
    once = clean(text, pii)
    assert clean(once, pii) == once
    assert unicodedata.is_normalized("NFC", once)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\xa0]", once)


@given(prose, st.data())
def test_prose_is_unchanged_and_comes_back_from_under_planted_dirt(text, data):
    assert clean(text) == text
    at = data.draw(st.integers(0, len(text)))
    dirt = data.draw(
        st.sampled_from(["\u200b", "\x01", "（）", "（，；）", "《》", "<nowiki></nowiki>", "-{H|zh-cn:无}-"])
    )
    assert clean(text[:at] + dirt + text[at:]) == text


@given(prose, st.sampled_from(["latin-1", "cp1252"]))
def test_misread_prose_is_read_again(text, encoding):
    text = text.replace("ß", "’")
    misread = "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in text.encode())
    assert clean(misread) == text


@given(
    st.lists(st.sampled_from([" ", "  ", "\t", "\r", "\n", "\xa0", "\u3000", "a", "一", "é", ":", "="])).map("".join)
)
def test_tidying_touches_only_white_space_and_settles_at_once(text):
    once = tidy(text.encode())
    assert once.decode().split() == text.split()
    assert tidy(once) == once


@given(dirty_texts)
def test_passages_are_the_whole_lines_around_every_trigger(text):
    data = text.encode()
    spans = passages(data, all_triggers())
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges))
    assert all(edge in (0, len(data)) or data[edge - 1] == ord("\n") for edge in edges)
    for found in re.finditer("-{|（）|\x00|&amp;".encode(), data):
        assert np.searchsorted(edges, found.start(), side="right") % 2 == 1


@cache
def all_triggers():
    return trigger_table(trigger for repair in built_in_repairs("zh-cn") for trigger in repair.triggers)


def test_every_character_that_normal_form_c_could_change_is_a_sign():
    (repair,) = (repair for repair in built_in_repairs("zh-cn") if repair.name == "unicode_form")
    decomposing = [c for c in map(chr, range(sys.maxunicode // 4)) if unicodedata.decomposition(c)[:1] not in ("", "<")]
    unstable = {c for c in decomposing if not unicodedata.is_normalized("NFC", c)}
    joining = {unicodedata.normalize("NFD", c)[-1] for c in [*decomposing, "가", "힣"] if c not in unstable}
    assert not re2.sub(repair.sign, "", "".join(sorted(unstable | joining)))


@pytest.mark.parametrize(("opening", "closing"), [("-{", "}-"), ("（", "）"), ("{{nowrap|", "}}")])
def test_endless_nesting_is_refused(opening, closing):
    with pytest.raises(NestedTooDeeply):
        clean("甲" + opening * 5000 + "，" + closing * 5000)


@pytest.mark.parametrize(
    "piece", ["-{", "{{lang|", "[[", "[[File:", "<a b=", "<ref a=", "<!--", "（a，", "'''", "\u0301"]
)
def test_markup_that_never_closes_stays(piece):
    text = "甲" + piece * 20_000 + "."
    assert clean(text) == text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("piece", "wanted"), [("字" * 300 + "（）", "字" * 300), ("word " * 200 + "<br>", "word " * 199 + "word\n")]
)
def test_a_20_mb_line_is_cleaned(piece, wanted):
    count = 20_000_000 // len(piece.encode())
    assert clean(piece * count) == (wanted * count).strip()


def test_zhwiki_loses_its_variant_markup_and_empty_brackets():
    raw = [record["text"] for record in real_records("zhwiki")]
    cleaned = [clean(text) for text in raw]
    assert sum("-{" in text for text in raw) > 0.2 * len(raw)
    assert not any("-{" in text or "}-" in text for text in cleaned)
    empty = re.compile(r"(?:[（《「『“]|(?<![a-z])\()[ ，；、,;]*[）)》」』”]")  # `main()` is code.
    assert sum(bool(empty.search(text)) for text in cleaned) <= 0.005 * len(raw)
    for before, after in zip(raw, cleaned, strict=True):
        for word in re.findall(r"(?:-\{|; ?)zh-cn:(\w+)[;}]", before):
            assert word in after
        assert clean(after) == after


def test_humaneval_is_untouched():
    (path,) = real_path("benchmarks").glob("humaneval*")
    for record in real_records(path.relative_to(DATA)):
        assert clean(record["text"]) == record["text"]
