import textwrap

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.dedup.spans.passages import hash_passages
from corpusmill.dedup.spans.stage import Passages
from tests.dedup.texts import dropped, page

NOTICE = "We use cookies to remember your choices, and by staying on this site you agree that we may do so."
ZH_NOTICE = "本站使用小型文本文件记录您的选择，继续浏览本站即表示您同意我们这样做。"
RUNS = {
    "en": ["The ferry left at dawn with nobody aboard.", "Was the harbour master told?", '"He was asleep," she said.'],
    "zh": ["渡船在黎明时分空着离开了码头。", "港务长事先知道这件事吗？", "她说：“他当时还在睡觉！”"],
}
CODE_AND_TABLES = '''\
A sentence that is wrapped at the usual width may lead straight
into a block of code, with no blank line between the two of them
```
Everything in a fenced block is left alone, even a line that reads like a full sentence of prose.
```
    So is an indented line, since it may be a docstring that explains the function standing around it.
# Licensed under the terms that come with this file, which you must read before you make any use of it.
"""Cutting the line that opens a docstring would leave its other end behind, and break the file.
"""
and the same is true of the last line of a long comment in C, which is the one that closes it */
import collections
import itertools
import pathlib
import statistics
from decimal import Decimal
result = client.request(method, address, "a long string that has many plain words in it", timeout)
for (int index = 0; index < number of things that are still waiting in the queue; index++) {
| Name of the station on the northern line | Year that it opened | Passengers on an average weekday |
| ---------------------------------------- | ------------------- | -------------------------------- |
北方铁路沿线各个车站的名称\t车站正式开通的年份\t工作日的平均客流量（人次）
station,opened,closed,platforms,passengers,operator,county,latitude,longitude,remarks,source
1990 12.5 13.75 14.25 1991 15.5 16.75 17.25 1992 18.5 19.75 20.25 1993 21.5 22.75 23.25 1994
To install the program on a machine that does not have it yet, run this command in a terminal:
Yes.
References
参考文献'''


def own(seed):
    return page(seed, 20).capitalize() + "."


def run(project, texts, **settings):
    project.write("data/a.jsonl", texts)
    return project.run(span_dedup=settings)


@pytest.mark.parametrize(
    "notice", [NOTICE, ZH_NOTICE, page("no stop", 30), textwrap.fill(f"{NOTICE[:-1]} {NOTICE}", 60)]
)
def test_a_repeated_paragraph_stays_only_where_it_came_first(project, notice):
    texts = [f"{own(1)}\n{notice}", f"{own(2)}\n\n{notice}\n\n{own(3)}", f"{notice}\n{own(4)}"]
    outcome = run(project, texts)
    assert outcome.texts == [texts[0], f"{own(2)}\n\n{own(3)}", own(4)]
    (cut,) = outcome.ledger[1]["cuts"]
    assert (cut["stage"], cut["reason"]) == ("span_dedup", "repeated_paragraph")
    assert texts[1].encode()[cut["start"] : cut["end"]].decode() == notice
    assert run(project, texts, keep="none").texts == [own(1), f"{own(2)}\n\n{own(3)}", own(4)]


@pytest.mark.parametrize(("width", "indent", "end"), [(90, "", "."), (115, "", "."), (90, "  ", "."), (90, "", ":")])
def test_a_hard_wrapped_paragraph_goes_whole_or_not_at_all(project, width, indent, end):
    body = page(0, 60).capitalize()
    first, other_end = (textwrap.fill(f"{body} {last}{end}", width, subsequent_indent=indent) for last in ("x", "y"))
    texts = [f"{own(seed)}\n{paragraph}" for seed, paragraph in enumerate([first, other_end, first], start=1)]
    assert run(project, texts).texts == [*texts[:2], own(3) if end == "." else texts[2]]


def test_a_paragraph_repeated_within_a_document_stays_once(project):
    assert run(project, [f"{NOTICE}\n{own(1)}\n{NOTICE}\n{NOTICE}"]).texts == [f"{NOTICE}\n{own(1)}"]


@pytest.mark.parametrize(("language", "gap"), [("en", " "), ("zh", "")])
def test_three_repeated_sentences_are_cut_and_two_are_not(project, language, gap):
    three = RUNS[language]
    texts = [gap.join([*three, own(1)]), f"{own(2)}\n{gap.join([*three, own(3)])}", gap.join([*three[:2], own(4)])]
    assert run(project, texts, unit="sentences").texts == [texts[0], f"{own(2)}\n{own(3)}", texts[2]]


def test_overlapping_runs_make_one_cut_whatever_the_line_breaks(project):
    five = [own(seed) for seed in range(5)]
    outcome = run(project, ["\n\n".join(five), textwrap.fill(" ".join([*five, own(9)]), 70)], unit="sentences")
    assert outcome.texts[1].split() == own(9).split()
    assert [cut["reason"] for cut in outcome.ledger[1]["cuts"]] == ["repeated_sentences"]


@pytest.mark.parametrize("settings", [{}, {"unit": "sentences", "sentences": 1}])
@pytest.mark.parametrize("clean", [False, True])
def test_code_tables_and_short_lines_are_not_shredded(project, settings, clean):
    project.write("data/a.jsonl", [f"{own(seed)}\n{CODE_AND_TABLES}\n{NOTICE}" for seed in range(2)])
    first, second = project.run(clean=clean, span_dedup=settings).texts
    assert second == first.replace(own(0), own(1)).removesuffix(f"\n{NOTICE}")


def test_a_document_left_too_short_is_dropped_and_a_short_one_is_not(project):
    outcome = run(project, [own(1), f"{own(2)}\n{NOTICE}", f"Home\n{NOTICE}", "Home"])
    assert dropped(outcome) == {2: 1}
    row = outcome.ledger[2]
    assert (row["stage"], row["reason"], row["value"], row["limit"]) == ("span_dedup", "too_short_after_cuts", 4, 80)


@pytest.mark.parametrize("settings", [{}, {"unit": "sentences", "sentences": 1}])
def test_the_breaks_between_cut_passages_do_not_count_as_text(project, settings):
    page_of_repeats = "\n\n".join(own(seed) for seed in range(60))
    outcome = run(project, [page_of_repeats, page_of_repeats, " " * 3 + "\n" * 100 + own(0)], **settings)
    assert outcome.texts == [page_of_repeats]
    assert [row["value"] for row in outcome.ledger] == [None, 0, 0]


def test_no_document_is_named_as_its_own_duplicate(project):
    row = run(project, [f"{NOTICE}\n{NOTICE}", own(1)], keep="none").ledger[0]
    assert (row["reason"], row["duplicate_of"]) == ("too_short_after_cuts", None)


def test_a_dropped_document_is_no_earlier_copy(project):
    long = page(1, 300)
    project.write("data/a.jsonl", [long, f"{long}\n{NOTICE}", f"{own(2)}\n{NOTICE}"])
    assert project.run(near_dedup={}, span_dedup={}).texts == [long, f"{own(2)}\n{NOTICE}"]


@given(
    st.lists(st.lists(st.sampled_from([*"aB.。”\n\t /`|中😀", "word " * 12, "\n\n", "```"])).map("".join)),
    st.sampled_from(["paragraph", "sentences"]),
)
def test_passages_lie_on_characters_and_equal_hashes_mean_equal_text(texts, unit):
    spans, hashes = hash_passages(pa.array(texts, pa.large_string()), Passages(unit, 2, 3))
    seen = {}
    for row, start, end, key in zip(*spans, hashes.tolist(), strict=True):
        passage = texts[row].encode()[start:end].decode()
        assert passage == passage.strip()
        assert len(passage.encode()) == end - start >= 3
        assert seen.setdefault(tuple(key), "".join(passage.split())) == "".join(passage.split())
