"""HTML tags and entities that an extractor left in prose."""

import html
import html.entities
import re

from corpusmill.cleaning.context import (
    CODE,
    HERE,
    MARKDOWN,
    Match,
    around,
    before,
    finder,
    is_among_code,
    quoted_code,
    substitute,
)
from corpusmill.cleaning.repair import Repair, Trigger

_INLINE = {"a", "abbr", "b", "big", "cite", "code", "del", "em", "font", "i", "ins", "mark", "s", "small", "span",
           "strike", "strong", "sub", "sup", "tt", "u"}  # fmt: skip
_BLOCK = {"article", "blockquote", "caption", "center", "dd", "div", "dl", "dt", "figcaption", "figure", "h1", "h2",
          "h3", "h4", "h5", "h6", "li", "ol", "p", "section", "table", "tbody", "thead", "tr", "ul"}  # fmt: skip
_CELLS = {"td", "th"}
_VOID = {"br": "\n", "hr": "\n", "img": "", "wbr": ""}
_KNOWN = _INLINE | _BLOCK | _CELLS | set(_VOID)

_ATTRIBUTE = r"""\s++[\w:-]++ ?= ?(?:"[^"<]{0,2000}+"|'[^'<]{0,2000}+'|[^\s"'<>]++)"""
_TAG = re.compile(
    rf"<(?:(?P<closing>/?)(?P<name>[A-Za-z][\w:-]*+)(?P<attributes>(?:{_ATTRIBUTE})*+)\s*+/?|!--[^<>]{{0,2000}}--)>"
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,7});")
_ENTITY_NAMES = {*html.entities.name2codepoint, "apos"}  # HTML5 adds many that are also code, such as `&num;`.

_ABOUT_HTML = r"HTML|<!(?i:doctype)|<html|<\?(?:xml|php)"
_is_about_markup = finder(
    r"\b(?:[Tt]ags?|[Ee]lements?|attributes?|markup|XML|CSS|JSX|entit(?:y|ies)|[Ee]scap\w+|[Ee]ncod\w+|ampersand)\b"
    rf"|\b(?:[Uu]s(?:e|ing)|[Ww]rit(?:e|ten)(?: as)?|[Tt]ype|[Ii]nsert|[Ww]rap(?: \w+)? in):? {HERE}"
    rf"|[标標][签籤记記]|元素|[转轉][义義]|字符|(?:使用|[写寫][成作]) ?{HERE}"
)


def _is_mention(found: Match) -> bool:
    return _is_about_markup(around(found))


def _is_source(tag: Match) -> bool:
    """Whether the tag shows that its text is markup on purpose: a page's source, a template or a string in code."""
    if tag["name"] and tag["name"].lower() not in _KNOWN:
        return bool(tag["closing"] or tag["attributes"])
    return _is_mention(tag) or re.search(r"""[=(+] ?f?["']$|(?:echo|return) ["'(]?$""", before(tag, 10)) is not None


def _strip_tags(text: str) -> str:
    """All of a text's tags go, or none, so that an example in a tutorial is never left in pieces."""
    is_quoted = quoted_code(text)
    closed = set()
    for tag in _TAG.finditer(text):
        if not is_quoted(tag.start()) and _is_source(tag):
            return text
        if tag["closing"]:
            closed.add(tag["name"].lower())

    def replacement(tag: Match) -> str | None:
        if not tag["name"]:
            return ""
        name = tag["name"].lower()
        if name not in _KNOWN:
            return None
        # Unclosed and bare, it is a placeholder, a type or a formula, unless it starts a block after a sentence.
        is_bare = name not in closed and name not in _VOID and not tag["attributes"]
        if is_bare and (name in _INLINE or before(tag, 3).rstrip()[-1:].isalnum()):
            return None
        if name in _CELLS:
            return " "
        if name in _INLINE:
            return "^" if name == "sup" and not tag["closing"] else ""  # or 10<sup>6</sup> would read 106
        is_at_line_end = len(around(tag, 1)) < 3
        return "" if is_at_line_end else _VOID.get(name, "\n")

    return substitute(_TAG, replacement, text)


def _decode_entity(found: Match) -> str | None:
    if _is_mention(found) or (is_among_code(found) and found[1] not in ("amp", "nbsp", "quot", "lt", "gt")):
        return None
    if found[1].startswith("#") or found[1] in _ENTITY_NAMES:
        return html.unescape(f"&{found[1]};")
    return f"&{found[1]};"


REPAIRS = (
    Repair(
        "html_tags",
        (Trigger("<", "A-Za-z/!"),),
        rf"(?i)</?(?:{'|'.join(sorted(_KNOWN))})[\s/>]|<!--",
        _strip_tags,
        unless=(CODE, MARKDOWN, _ABOUT_HTML, r"\{\{ ?[\w.]+ ?(?:\}\}|\| )"),
    ),
    Repair(
        "html_entities",
        (Trigger("&", "A-Za-z#"),),
        r"&(?:#|[A-Za-z]\w)\w{0,7};",
        lambda text: substitute(_ENTITY, _decode_entity, text),
        unless=(CODE, _ABOUT_HTML),
    ),
)
