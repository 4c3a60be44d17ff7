import math
import random
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.gates.aggregates import character_counts, duplicate_rate, entropy, sampled_hashes
from corpusmill.gates.detectors import FORMS, detect
from corpusmill.gates.examples import contexts, snippet
from corpusmill.gates.scan import scan
from corpusmill.gates.stage import DETECTORS
from corpusmill.gates.suites import load_suite
from corpusmill.text.buffers import utf8
from tests.support import real_records

PROSE = "The ferry left at dawn, and by noon the harbour was quiet again. "

DIRTY = {
    "wiki_variant_markup": [
        "这台-{zh-cn:打印机;zh-tw:印表機}-坏了",
        "-{H|zh-hans:鼠标;zh-hant:滑鼠}-",
        "皇-{后}-驾到",
        "用-{Linux}-系统",
        "a -{R|raw}- b",
        "-{土豆=>zh-tw:馬鈴薯}-",
        "未闭合-{zh-hans:软件",
    ],
    "wiki_markup": [
        "see [[Harbour|the port]] today",
        "位于[[长江]]以南",
        "[[File:Ferry.jpg|thumb",
        "{{cite web|title=Tides}}",
        "{{Infobox ship\n|name=Dawn",
        '\n{| class="wikitable"',
        "the '''Dawn''' is a ferry",
        "\n== Early years ==\n",
    ],
    "html": ["<p>Hello</p>", "一行<BR>又一行", '<img src="a.png">', "salt &amp; pepper", "it&#39;s", "<!-- note -->"],
    "empty_brackets": [
        "渡轮（）是一种船",
        "张三（，），作家",
        "著有《》一书",
        "Dawn () is a ferry",
        "Dawn (; ), a ferry",
    ],
    "control_characters": ["a\x00b", "\x1b[31m", "\x7f", "it\x92s"],
    "mojibake": ["cafÃ©", "itâ€™s", "ä¸\xadæ–‡", "ÐŸÑ€Ð¸", "锟斤拷", "a\ufffdb", "浣犲ソ锛屼笘鐣"],
}

CLEAN = [
    "${x}-{y}-",
    'name = f"{base}-{version}-{arch}.tar"',
    r"$a-{b}-c$ and x-{\frac{1}{2}}-y",
    r"公式 $u-{v}-w$ 成立，其中 x-{\alpha}-1 为常数",
    "matrix = [[1, 2], [3, 4]]; rows[[index]]; if [[ -f $file ]]; then",
    "Hello {{ user.name }} and {{title|upper}}; ${{ matrix.os }}",
    "def main():\n    '''Run it.'''\n    return ()\n",
    "call run() or 调用open()函数, function () {}, () => 1, x = [], for (;;) loop",
    "if a < b and c > d: List<b>x, vector<int> v, AT&T; R&D",
    "Write `<br>` or `&amp;`, and the <div> element.\n```html\n<p>Hi</p>（）\n```",
    "全角标点（如括号）、《书名》和「引号」都正常。👨‍👩‍👧",
    "São Paulo, à l'été, NÃO, Straße, «Привет», naïve — “quoted”…",
    "a\tb\r\nc",
    "x == y\n====\n| a | b |\n|---|---|",
    "⼒⼤⽓⽤⼦⼩⽽⼆⽉⽐⼀" * 3,
]


def fired(text, patterns=None):
    hits, _ = detect(pa.array([text]), patterns or {})
    return {name for name, places in hits.items() if places[0] >= 0}


@pytest.mark.parametrize(("detector", "text"), [(name, text) for name, texts in DIRTY.items() for text in texts])
def test_each_kind_of_residue_fires_its_own_detector(detector, text):
    assert fired(PROSE + text) == {detector}
    assert detector in fired(text)


@pytest.mark.parametrize("text", CLEAN)
def test_code_formulas_and_ordinary_punctuation_fire_nothing(text):
    assert fired(PROSE + text) == set()


def test_residue_after_a_code_block_still_counts():
    assert fired(f"{PROSE}```\n<p>shown</p>\n```\nIt costs $5 <b>now</b> and $6 later.") == {"html"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" ".join(f"https://{word}.example/{i}" for i, word in enumerate(PROSE.split())), {"url_spam"}),
        (PROSE + "See https://tides.example/today for more.", set()),
        ("★★★ Best prices in all the town !!! $$$ ### ♥♥♥ 🎉🎉", {"symbol_spam"}),
        (PROSE * 5, {"repetition"}),
        ("哈" * 200, {"repetition"}),
        ("买一送一，欢迎选购。" * 12, {"repetition"}),
        ("Read more", {"too_short"}),
        ("", {"too_short"}),
        ("渡轮在黎明时分出发了", set()),
    ],
)
def test_detectors_of_whole_documents(text, expected):
    assert fired(text) == expected


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["word ", "猫", "[[{{<a&#-{（ $`", "```", "-{"])
def test_a_huge_document_is_scanned(piece):
    assert "repetition" in fired(piece * (2_000_000 // len(piece)))


def test_every_detector_has_a_limit():
    hits, _ = detect(pa.array([], pa.string()), {})
    assert tuple(hits) == DETECTORS
    assert all(0 < load_suite("gate_corpus")[name]["kwargs"]["max_value"] < 1 for name in DETECTORS)


def test_a_users_pattern_gives_the_byte_of_its_first_match():
    hits, _ = detect(pa.array(["猫 ad-7 ad-8", "none"]), {"ad": r"ad-\d"})
    assert hits["ad"].tolist() == [4, -1]


PIECES = [text for texts in DIRTY.values() for text in texts] + list("-{}[]<>&()（）'=\n 猫é😀aÃ")
documents = st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), max_size=5)


@given(documents)
def test_the_triggers_miss_nothing_that_the_patterns_would_find(texts):
    hits, _ = detect(pa.array(texts, pa.string()), {})
    for name in DIRTY:
        expressions = [
            form.pattern if form.firsts else f"(?=[{re.escape(form.seconds)}])(?:{form.pattern.removeprefix('(?s)')})"
            for form in FORMS
            if form.detector == name
        ]
        expected = [any(re.search(expression, "\n" + text) for expression in expressions) for text in texts]
        assert (hits[name] >= 0).tolist() == expected, name


@given(st.lists(st.text() | st.builds(lambda c, n: c * n, st.characters(codec="utf-8"), st.integers(0, 5000))))
def test_character_counts_are_exact(texts):
    _, packed = detect(pa.array(["skipped", *texts])[1:], {})
    rows = np.arange(0, len(texts), 2)
    points, counts = character_counts(packed, rows)
    assert dict(zip(map(chr, points), counts, strict=True)) == Counter("".join(texts[::2]))


@pytest.mark.parametrize("alphabet", ["abcdefghijklmnop ", "渡轮在黎明时分出发了到中午港口又安静下来"])
@pytest.mark.parametrize("copies", [1, 2, 4])
def test_novelty_is_the_share_of_distinct_windows(alphabet, copies):
    text = "".join(random.Random(0).choices(alphabet, k=3000)) * copies
    assert scan(utf8(pa.array([text])), ()).novelty[0] == pytest.approx(1 / copies, rel=0.06)


def test_entropy_efficiency_does_not_depend_on_the_size_of_the_alphabet():
    assert entropy(np.ones(16, int)) == pytest.approx((4, 1))
    assert entropy(np.ones(4096, int)) == pytest.approx((12, 1))
    bits = -(0.75 * math.log2(0.75) + 0.25 * math.log2(0.25))
    assert entropy(np.array([3, 1])) == pytest.approx((bits, bits))
    assert entropy(np.array([9])) == (0, 0)


def test_a_sample_of_a_large_corpus_keeps_copies_together():
    distinct = np.random.default_rng(0).integers(0, 2**64, 90_000, np.uint64)
    hashes = np.concatenate([distinct, distinct[:10_000]])
    sample = hashes[sampled_hashes(hashes, documents=40_000_000)]
    assert len(sample) < len(hashes) / 9
    assert duplicate_rate([hashes]) == 0.1
    assert duplicate_rate([sample]) == pytest.approx(0.1, abs=0.01)


@given(st.integers(0, 80))
def test_a_snippet_never_shows_part_of_an_address(at):
    text = "Write to first.last@mail.example.org or call 13812345678 before noon, thank you."
    shown = snippet(contexts(pa.array([text]), np.array([at]))[0].as_py(), masked=True)
    assert not re.search(r"first|last|mail\.|org|\d", shown)


@pytest.mark.parametrize(
    ("corpus", "detector", "documents"),
    [("zhwiki", "wiki_variant_markup", 209), ("zhwiki_passages", "wiki_variant_markup", 39)],
)
def test_real_variant_markup_is_all_found(corpus, detector, documents):
    hits, _ = detect(pa.array([record["text"] for record in real_records(corpus)]), {})
    assert (hits[detector] >= 0).sum() == documents
