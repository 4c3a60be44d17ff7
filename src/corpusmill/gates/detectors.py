"""The detectors. They share nothing with the cleaner, so that they can tell when it misses something."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.gates.scan import BLANK, IDEOGRAPH, LETTER, ORNAMENT, Scan, scan
from corpusmill.text.buffers import Utf8, utf8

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

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


_BEFORE, _AFTER = 16, 400  # bytes
_MAX_PLACES = 50_000  # in one document, so that a huge one made of near misses takes a moment and not a minute
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CJK = f"{_HAN}\u3000-\u30ff\uff01-\uff65“”·"
_CONTROLS = "".join(chr(point) for point in (*range(0x20), *range(0x7F, 0xA0)) if chr(point) not in "\t\n\v\f\r")
# The bytes that continue a UTF-8 character, as Latin-1 and Windows-1252 show them.
_TRAILS = "".join(sorted({*map(chr, range(0x80, 0xC0)), *bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")}))
_TAGS = "a|b|i|u|p|em|strong|span|div|font|small|big|sub|sup|center|ul|ol|li|table|tbody|tr|td|th|h[1-6]|blockquote"
_TAGS += "|html|head|body|script|style|iframe|img|meta|link|input|section|article|nav"
_TAGS += "|ref|nowiki|gallery|onlyinclude|includeonly|noinclude|chem|poem"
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
        rf"(?i)</(?:{_TAGS})>|<[bh]r ?/?>|<(?:{_TAGS})\s+[a-z-]+=[\"'\w]|<!--\s?\w|<!doctype html"
        rf"|(?<![a-z\d])<(?:{_TAGS})>(?=[\w<])",  # Prose that names a tag goes on with a space, and List<b> is a type.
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
        r"(?<=[^\W_] )(?<!function )(?<!return )(?<!comma )(?<!colon )(?<!for )(?<!\bin )"
        r"\([ ,;]*\)(?=[,.](?!\w)| [^\W\d_])"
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
        r"\ufffd|锟斤拷|锛[屼屽屾岀岃岄]|銆[備傚傛傜傝傞]|鐨[勪勫勬勭勮勯]",
        in_code=True,
    ),
)
_TRIGGERS = ((":", "/"), ("", "`$"), *((form.firsts, form.seconds) for form in FORMS))  # URLs, code, and the forms
_URL = re.compile(rb"://[!-~]*")
_CODE = re.compile(rb"```.*?```|`[^`\n]+`|\$\$[^$]+\$\$|\$(?![\s\d])[^$\n]{1,300}(?<!\s)\$", re.DOTALL)


def detect(texts: pa.Array, patterns: dict[str, str]) -> tuple[Hits, pa.Array]:
    """The hits of every detector and of the user's patterns, and each text's character counts."""
    text = utf8(texts)
    found = scan(text, _TRIGGERS)
    hits = {form.detector: np.full(len(texts), NO_HIT) for form in FORMS}
    urls, code_marks, *places = (_Places(text, found, trigger) for trigger in range(len(_TRIGGERS)))
    for form, its_places in zip(FORMS, places, strict=True):
        _match(form, text, its_places, code_marks, hits[form.detector])
    visible = found.kinds.sum(axis=1) - found.kinds[:, BLANK]
    ornaments, middles = found.kinds[:, ORNAMENT], np.diff(text.offsets) // 2
    hits["url_spam"] = _url_spam(text, urls)
    hits["symbol_spam"] = np.where((ornaments >= 10) & (ornaments > 0.3 * visible), middles, NO_HIT)
    hits["repetition"] = np.where(found.novelty < 0.5, middles, NO_HIT)
    # A Chinese character says about as much as three letters.
    hits["too_short"] = np.where(found.kinds[:, LETTER] + 3 * found.kinds[:, IDEOGRAPH] < 20, 0, NO_HIT)
    for name, pattern in patterns.items():
        hits[name] = pc.find_substring_regex(texts, pattern).to_numpy().astype(np.int64)
    return hits, found.characters


class _Places:
    """Where one trigger fired, by text."""

    def __init__(self, text: Utf8, found: Scan, trigger: int) -> None:
        self._places, self._offsets = found.places[found.triggers & 1 << trigger != 0], text.offsets
        self._bounds = np.searchsorted(self._places, text.offsets)
        self.counts = np.diff(self._bounds)

    def of(self, row: int) -> list[int]:
        places = self._places[self._bounds[row] : self._bounds[row + 1]][:_MAX_PLACES]
        return list((places - self._offsets[row]).tolist())


def _document(text: Utf8, row: int) -> memoryview:
    return text.data.data[text.offsets[row] : text.offsets[row + 1]]


def _match(form: Form, text: Utf8, places: _Places, code_marks: _Places, hits: NDArray[np.int64]) -> None:
    """Try the form at each text's places, until it matches."""
    for row in np.flatnonzero((places.counts > 0) & (hits == NO_HIT)).tolist():
        document = _document(text, row)
        code: list[int] | None = [] if form.in_code else None
        for at in places.of(row):
            before = "\n" + str(document[max(at - _BEFORE, 0) : at], "utf-8", "ignore")
            window = before + str(document[at : at + _AFTER], "utf-8", "ignore")
            if form.compiled.match(window, len(before) - bool(form.firsts)):
                code = _code_edges(document, code_marks.of(row)) if code is None else code
                if bisect_right(code, at) % 2 == 0:
                    hits[row] = at
                    break


def _code_edges(document: memoryview, marks: list[int]) -> list[int]:
    """The start and the end of each stretch of Markdown code or TeX, in order."""
    edges: list[int] = []
    for mark in marks:
        if (not edges or mark >= edges[-1]) and (span := _CODE.match(document, mark)):
            edges += span.span()
    return edges


def _url_spam(text: Utf8, places: _Places) -> NDArray[np.int64]:
    """Five URLs or more, which make up over half of the text."""
    hits = np.full(len(places.counts), NO_HIT)
    for row in np.flatnonzero(places.counts >= 5).tolist():
        document = _document(text, row)
        urls = _URL.findall(document)
        if len(urls) >= 5 and sum(map(len, urls)) + len("https") * len(urls) > len(document) / 2:
            hits[row] = places.of(row)[0]
    return hits
