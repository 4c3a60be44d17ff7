"""The detectors. They share nothing with the cleaner, so that they can tell when it misses something."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.gates.scan import BLANK, IDEOGRAPH, LETTER, ORNAMENT, Scan, Words, scan, trigger_table
from corpusmill.text.buffers import Offsets, Utf8, utf8

NO_HIT = -1
Hits = dict[str, NDArray[np.int64]]
"""For each detector, the byte of each text at which it first fires, or `NO_HIT`."""


@dataclass(frozen=True)
class Form:
    """A pattern that is tried only where one of `firsts` ("" for any character) is followed by one of `seconds`.

    It starts at that first character (or at the second, where any may come first), and sees a short window around it.
    """

    detector: str
    firsts: str
    seconds: str
    pattern: str
    in_code: bool = False
    """Whether it counts inside Markdown code and TeX formulas too."""


_BEFORE, _AFTER = 16, 400  # bytes
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CJK = f"{_HAN}\u3000-\u30ff\uff01-\uff65“”·"
_CONTROLS = "".join(chr(point) for point in (*range(0x20), *range(0x7F, 0xA0)) if chr(point) not in "\t\n\v\f\r")
# The bytes that continue a UTF-8 character, as Latin-1 and Windows-1252 show them.
_TRAILS = "".join(sorted({*map(chr, range(0x80, 0xC0)), *bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")}))
_TAGS = "a|b|i|u|p|em|strong|span|div|font|small|big|sub|sup|center|ul|ol|li|table|tbody|tr|td|th|h[1-6]|blockquote"
_TAGS += "|html|head|body|script|style|iframe|img|meta|link|input|section|article|nav|ref|nowiki|gallery|onlyinclude"
_TEMPLATES = "cite|citation|infobox|lang|convert|formatnum|main|reflist|see also|fact|flag|ipa|noteta|defaultsort"
_NAMESPACES = "file|image|category|template|wikipedia|文件|檔案|分类|分類"

FORMS = (
    Form(
        "wiki_variant_markup",
        "-",
        "{",
        r"-\{[^{}]{0,120}?\bzh(?:-[a-zA-Z]{2,4})?\s*[:;|]|(?<!\})-\{\s*[AHTRDN-]\s*\|"  # a rule or a flag
        rf"|(?<!\}})-\{{[^{{}}\\]{{0,60}}?[{_HAN}][^{{}}\\]{{0,120}}\}}-"  # Chinese text kept from conversion
        rf"|(?<=[{_CJK}])-\{{[^{{}}\\]{{0,120}}\}}-(?![{{\da-zA-Z])|(?<!\}})-\{{[^{{}}\\]{{0,120}}\}}-[{_CJK}]",
    ),
    Form(
        "wiki_markup",
        "[",
        "[",
        rf"\[\[(?:(?i:{_NAMESPACES}):|[{_HAN}][^\[\]\n]{{0,150}}\]\])"
        r"|(?<![\w\])$])\[\[[^\W\d_][^\[\]\n,=\"]{2,150}\]\]|(?<=[^\x00-\x7f])\[\[\w[^\[\]\n]{1,150}\]\]",
    ),
    Form(
        "wiki_markup",
        "{",
        "{|",
        rf"(?<![${{\\])\{{\{{(?:(?i:{_TEMPLATES})\b[\w -]{{0,30}}[|:\n]|(?i:reflist|citation needed)\}}\}}"
        rf"|[A-Z{_HAN}][\w -]{{1,40}}\n?\s?\||[{_HAN}]+\}}\}})"
        r"|(?<![^\n])\{\| *(?:class|style|border|align|width|cell)",
    ),
    Form("wiki_markup", "'", "'", r"(?<![='\w])'''[^\W\d][^'\n]{0,80}(?<![.。])'''(?=[^\n'])"),
    Form("wiki_markup", "\n", "=", r"\n(={2,5}) ?[^=\n]{1,80}?\1 *(?![^\n])"),
    Form(
        "html",
        "<",
        "/!abcdefghilmnopstuABCDFHILOPSTU",
        rf"(?i)</(?:{_TAGS})>|<[bh]r ?/?>|<(?:{_TAGS})\s+[a-z-]+=[\"'\w]|<!--\s?\w|<!doctype html",
    ),
    Form(
        "html",
        "&",
        "#aceghlmnqrt",
        r"&(?:nbsp|amp|lt|gt|quot|apos|[mn]dash|[lr][sd]quo|[lr]aquo|hellip|middot|copy|reg|trade|eacute"
        r"|#\d{2,6}|#[xX][\da-fA-F]{2,5});",
    ),
    Form(
        "empty_brackets",
        "（「『《〈【",
        "）」』》〉】，；、：,; ",
        r"（[ ，；、：,;]*）|「 *」|『 *』|《 *》|〈 *〉|【 *】",
    ),
    Form(
        "empty_brackets",
        "(",
        "),; ",
        rf"(?<=[^\W_] )(?<!function )(?<!for )(?<!\bin )\([ ,;]*\)(?=[,.](?!\w)| [^\W\d_])"
        rf"|(?<=[{_HAN}])\([ ,;，；]*\)(?=[{_CJK}])",
    ),
    Form("control_characters", "", _CONTROLS, r"(?s).", in_code=True),
    Form(
        "mojibake",
        "ÂÃÄÅÎÏÐÑØÙâãäåæçèéêëìíïð",
        _TRAILS,
        rf"(?<![A-Z]{{2}})[ÂÃ][{_TRAILS}]|(?:[ÄÅÎÏÐÑØÙ][{_TRAILS}]){{2}}|(?<=[a-z])[ÄÅ][{_TRAILS}]|â[€\x80][{_TRAILS}]"
        rf"|ï»¿|ï¿½|ð[Ÿ\x9f]|(?:[ã-íï][{_TRAILS}]{{2}}){{2}}",
        in_code=True,
    ),
    # The replacement character, and what GBK makes of it and of the commonest UTF-8 Chinese.
    Form(
        "mojibake",
        "",
        "\ufffd锟锛銆鐨",
        r"\ufffd|锟斤拷|锛[屽岃屼屾岀岄孿]|銆[傚傝備傛傜傞]|鐨[勪勫勬勭勮勯]",
        in_code=True,
    ),
)
_URL_TRIGGER = (":", "/")
_URL = re.compile(rb"://[!-~]*")
_CODE = re.compile(rb"```.*?```|`[^`\n]+`|\$\$[^$]+\$\$|\$(?![\s\d])[^$\n]{1,300}(?<!\s)\$", re.DOTALL)


def detect(texts: pa.Array, patterns: dict[str, str]) -> tuple[Hits, pa.Array]:
    """The hits of every detector and of the user's patterns, and each text's character counts."""
    text = utf8(texts)
    found = scan(text, _triggers())
    hits = {form.detector: np.full(len(texts), NO_HIT) for form in FORMS}
    for bit, form in enumerate(FORMS):
        _match(form, text, found.places[found.triggers & 1 << bit != 0], hits[form.detector])
    visible = found.kinds.sum(axis=1) - found.kinds[:, BLANK]
    ornaments, middles = found.kinds[:, ORNAMENT], np.diff(text.offsets) // 2
    hits["url_spam"] = _url_spam(text, found)
    hits["symbol_spam"] = np.where((ornaments >= 10) & (ornaments > 0.3 * visible), middles, NO_HIT)
    hits["repetition"] = np.where(found.novelty < 0.5, middles, NO_HIT)
    # A Chinese character says about as much as three letters.
    hits["too_short"] = np.where(found.kinds[:, LETTER] + 3 * found.kinds[:, IDEOGRAPH] < 20, 0, NO_HIT)
    for name, pattern in patterns.items():
        hits[name] = pc.find_substring_regex(texts, pattern).to_numpy().astype(np.int64)
    return hits, found.characters


@cache
def _triggers() -> Words:
    return trigger_table([*((form.firsts, form.seconds) for form in FORMS), _URL_TRIGGER])


def _match(form: Form, text: Utf8, places: Offsets, hits: NDArray[np.int64]) -> None:
    """Try the form at each text's places, until it matches."""
    match, data, lead = re.compile(form.pattern).match, text.data.data, 1 if form.firsts else 0
    bounds = np.searchsorted(places, text.offsets)
    for row in np.flatnonzero((np.diff(bounds) > 0) & (hits == NO_HIT)).tolist():
        start = int(text.offsets[row])
        document = data[start : text.offsets[row + 1]]
        code: Sequence[int] | None = () if form.in_code else None
        for at in (places[bounds[row] : bounds[row + 1]] - start).tolist():
            before = "\n" + str(document[max(at - _BEFORE, 0) : at], "utf-8", "ignore")
            if match(before + str(document[at : at + _AFTER], "utf-8", "ignore"), len(before) - lead):
                if code is None:
                    code = [edge for span in _CODE.finditer(document) for edge in span.span()]
                if bisect_right(code, at) % 2 == 0:
                    hits[row] = at
                    break


def _url_spam(text: Utf8, found: Scan) -> NDArray[np.int64]:
    """Five URLs or more, which make up over half of the text."""
    places = found.places[found.triggers & 1 << len(FORMS) != 0]
    bounds, sizes = np.searchsorted(places, text.offsets), np.diff(text.offsets)
    hits = np.full(len(sizes), NO_HIT)
    for row in np.flatnonzero(np.diff(bounds) >= 5).tolist():
        urls = _URL.findall(text.data.data[text.offsets[row] : text.offsets[row + 1]])
        if len(urls) >= 5 and sum(map(len, urls)) + len("https") * len(urls) > sizes[row] / 2:
            hits[row] = places[bounds[row]] - text.offsets[row]
    return hits
