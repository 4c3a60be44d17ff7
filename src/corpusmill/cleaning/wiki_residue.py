"""Wikitext that an extractor left in prose. Whole pages of it are parsed by the MediaWiki source instead."""

import re
from collections.abc import Callable
from functools import partial

from corpusmill.cleaning.context import CODE, HERE, MARKDOWN, Match, around, before, finder, is_among_code, substitute
from corpusmill.cleaning.repair import Repair, Trigger

_TAG_NAMES = "nowiki|ref|references|poem|chem|noinclude|includeonly|onlyinclude|templatestyles|mapframe|gallery"
_TAG = re.compile(
    r"<(?:ref(?: [^<>\n]{0,300}+(?<!/))?>[^<\n]{0,1000}+</ref"  # A footnote goes with its text.
    rf"|/?(?:{_TAG_NAMES})(?: ++\w++ ?=[^<>\n]{{0,300}}+)? ?/?)>"
)
_MAGIC_WORD = "__(?:NOTOC|TOC|FORCETOC|NOEDITSECTION|NOINDEX|NOGALLERY|DISAMBIG|NOTC|NOCC)__"
_NAMESPACES = "(?i:category|file|image|分[类類]|文件|檔案|[图圖]像):"
_HIDDEN_LINK = re.compile(rf"\[\[{_NAMESPACES}(?:[^\[\]\n]|\[\[[^\[\]\n]{{1,200}}+\]\]){{1,1000}}+\]\]")
_LINK = re.compile(r"\[\[(?<![A-Za-z\d\])$_\[\\]\[\[)(?:[^\[\]|\n]{1,200}+\|)?([^\[\]|\n]{1,200}+)\]\](?![(\[{\]])")
_LINK_TARGET = re.compile(r"\[\[(?:#?[^\W\d_]|\d+(?:[年月世]|s?\]\]$(?<=\d{4}\]\])))")
_EXTERNAL_LINK = re.compile(r"\[https?://[^\s\[\]]{1,500}+ ([^\[\]\n]{1,200}+)\](?!\()")
_BOLD = re.compile(r"'''(?<![\w']''')('')?([^\s'](?:[^'\n]|'(?!')){0,200}+)(?(1)'')'''", re.ASCII)
_HEADING = re.compile(r"==(?<![^\n]==)(={0,4}+) ?([^=\n]{1,200}?) ?==\1 *$", re.MULTILINE)

_VALUE_TEMPLATES = r"formatnum:|convert\||cvt\||lang-[a-z-]{2,12}\||langx?\||transl\||nowrap\||nobr\||nihongo\|"
_SILENT_TEMPLATES = r"cite \w+|citation needed|reflist|refbegin|refend|sfn|defaultsort|noteta|[来來]源[请請]求"
_TEMPLATE = re.compile(
    rf"\{{\{{(?i:(?:{_SILENT_TEMPLATES}) ?(?:[|:][^{{}}]{{0,1000}}+)?"
    rf"|(?P<name>{_VALUE_TEMPLATES})(?P<values>[^{{}}\n]{{1,1000}}+))\}}\}}"
)
_RANGE_WORDS = ("to", "and", "or", "by", "-", "–", "x", "×")

_CELL_ATTRIBUTES = r"""(?: *+[a-z-]++ ?= ?(?:"[^"\n]*+"|[^\s|"]++);?)++ *+"""
_TABLE_SIGN = r"""(?:^|\n)(?:\{\| ?\w+ ?=|\|-+ *(?:\r?\n|$|\w+=)|[|!] ?(?:style|width|colspan|rowspan|v?align)=)"""
_TABLE_LINE = re.compile(r"^ ?(?:\{\||[|!])[^\n]*+\n?", re.MULTILINE)
_TABLE_FRAME = re.compile(rf" ?(?:\{{\||\|\}}|\|-++)(?:{_CELL_ATTRIBUTES})?\s*")
_CELL_START = re.compile(rf"(?:^ ?[|!]\+?|\|\||!!)(?:{_CELL_ATTRIBUTES}\|(?!\|))?")

_is_mention = finder(
    r"\b(?:[Ww]ikitext|MediaWiki|markup|syntax|[Tt]emplates?|tags?)\b|模板|[语語]法|[标標][签籤]"
    rf"|「{HERE}」|“{HERE}”"
)


def _template_value(found: Match) -> str | None:
    if not found["name"]:
        return ""
    name = found["name"].lower().rstrip("|:")
    values = [value.strip().removeprefix("1=") for value in found["values"].split("|")]
    values = [value for value in values if "=" not in value]
    if name in ("convert", "cvt"):
        length = 4 if len(values) > 3 and values[1] in _RANGE_WORDS else 2
        return " ".join(values[:length]) if len(values) > 1 else None
    if name in ("lang", "langx", "transl"):
        return values[-1] if len(values) > 1 else None  # With one value it is Jinja, as in {{lang|upper}}.
    return values[0] if values else None


def _tag_text(found: Match) -> str | None:
    is_placeholder = found[0] == "<ref>" and before(found, 1) == " "  # as in `git show <ref>`
    return None if is_placeholder else ""


def _link_text(found: Match) -> str | None:
    is_list = "|" not in found[0] and re.search(r"[\"=]|^[a-z\d]\w*, ?\w", found[1])
    is_alone_on_line = len(around(found, 1)) == 1  # as a table's name is in TOML
    is_placeholder = found[1] in ("EMAIL", "PHONE", "IP", "ID_NUMBER")
    if is_list or is_alone_on_line or is_placeholder or is_among_code(found) or not _LINK_TARGET.match(found[0]):
        return None
    return found[1]


def _table_cells(line: Match) -> str:
    if _TABLE_FRAME.fullmatch(line[0]):
        return ""
    cells = " ".join(filter(None, map(str.strip, _CELL_START.split(line[0]))))
    return cells and cells + "\n" * line[0].endswith("\n")


def _repair(
    trigger: Trigger, sign: str, pattern: re.Pattern[str], replace: Callable[[Match], str | None], *unless: str
) -> Repair:
    def unless_mentioned(found: Match) -> str | None:
        return None if _is_mention(around(found, 30)) else replace(found)

    return Repair("wiki_markup", (trigger,), sign, partial(substitute, pattern, unless_mentioned), unless)


def _bold_text(found: Match) -> str | None:
    return None if is_among_code(found) else found[2]


_SQUARE, _LINE_START = Trigger(r"\[", r"\[h"), Trigger(r"\n", "=|!{")
REPAIRS = (
    # These occur in nothing but wikitext.
    _repair(Trigger("<", "A-Za-z/!"), rf"</?(?:{_TAG_NAMES})[ />]", _TAG, _tag_text, r"<\?xml|xmlns|DOCTYPE"),
    _repair(Trigger("{", "{"), rf"\{{\{{(?i:{_VALUE_TEMPLATES}|{_SILENT_TEMPLATES})", _TEMPLATE, _template_value),
    _repair(_SQUARE, rf"\[\[{_NAMESPACES}", _HIDDEN_LINK, lambda _: ""),
    _repair(Trigger("_", "_"), _MAGIC_WORD, re.compile(_MAGIC_WORD), lambda _: ""),
    # These are also code or Markdown.
    _repair(_LINE_START, _TABLE_SIGN, _TABLE_LINE, _table_cells, CODE, MARKDOWN),
    _repair(_SQUARE, r"\[\[", _LINK, _link_text, CODE, MARKDOWN),
    _repair(_SQUARE, r"\[https?://[^\s\]]+ ", _EXTERNAL_LINK, lambda found: found[1], CODE, MARKDOWN),
    _repair(Trigger("'", "'"), "'''", _BOLD, _bold_text, CODE, MARKDOWN, "(?i)python"),
    _repair(_LINE_START, r"(?:^|\n)==", _HEADING, lambda found: found[2], CODE, MARKDOWN),
)
