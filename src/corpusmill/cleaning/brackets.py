"""Brackets emptied by an extractor that dropped a template, as in `孟子（）` and `Plato (; born 428 BC)`."""

import re

from corpusmill.cleaning.context import CJK, Match, around, before, is_among_code, substitute
from corpusmill.cleaning.repair import Repair

_SEPARATORS = ",;，；、"
_FILLER = f"{_SEPARATORS}:： \u3000"
_EMPTY_QUOTES = "《 ?》|「」|『』|“”|〈〉|【】"
_PARENTHESES = (
    rf"(?:[{_FILLER}]{{0,40}}+[)）]|[{_SEPARATORS}][{_FILLER}]{{0,40}}+(?=[\w\"“「《])(?![^()（）\n]{{0,200}}+[)）])"
    rf"|(?=[{_SEPARATORS}])[^()（）\n]{{1,200}}+[)）]|[^()（）\n]{{1,200}}+(?:(?<=[{_SEPARATORS}：])|(?<=[,;] ))[)）])"
)
_ROUND = re.compile(rf"\({_PARENTHESES}")
_WIDE_ROUND = re.compile(f"（{_PARENTHESES}")
_QUOTES = re.compile(_EMPTY_QUOTES)

_IS_CJK = re.compile(f"[{CJK}”]").search
_LANGUAGE_LABEL = re.compile(
    rf"(?:^|[{_SEPARATORS}])\w{{1,8}}(?:[语語文]|拼音|[缩縮][写寫]|[学學]名)：(?=[{_FILLER}]*+$)"
)
_ABOUT_PUNCTUATION = re.compile(
    r"\b(?:[Pp]arenthes[ei]s|parens|[Bb]rackets?|empty|tuples?|unit type|functions?|methods?|operators?|calls?|returns?"
    r"|arguments?|syntax)\b|(?:括|引|[书書]名|符)[号號弧]|[标標][点點]|[运運]算[符子]|[调調]用|元[组組]|字符串|[语語]法中"
)
# An exam's blank: options follow it, or it ends a question.
_OPTIONS = re.compile(r"(?<![A-Za-z])[AＡ][.．、:：)） ].{1,200}?[BＢ][.．、:：)） ]", re.DOTALL)
_QUESTION = re.compile(
    r"(?:[下以]列|以下|哪|填).*\ufffc|[是为為有于於括指]\ufffc *[。.？?]? *$|\ufffc *[？?]|[？?=＝] *\ufffc"
)


def _is_blank_to_fill(found: Match) -> bool:
    inside = found[0][1:-1]
    if inside.strip():
        return False
    if len(inside) > 1 or inside == "\u3000" or _QUESTION.search(around(found, 30)):
        return True
    return _OPTIONS.search(found.string, found.end(), found.end() + 200) is not None


def _is_meant(found: Match) -> bool:
    return _ABOUT_PUNCTUATION.search(around(found, 15 if _IS_CJK(around(found, 2)) else 50)) is not None


def _tidy(found: Match) -> str | None:
    """The brackets without the separators at their edges, or nothing if that was all they held."""
    opening, rest = found[0][0], found[0][1:]
    if rest[-1] not in ")）":
        return opening
    inside = _LANGUAGE_LABEL.sub("", rest[:-1]).strip(f"{_SEPARATORS} \u3000")
    if not inside.strip(_FILLER):
        return None if _is_blank_to_fill(found) or _is_meant(found) else ""
    is_words = (
        re.search(r"[A-Za-z\d]{2}|[\u0100-\uffff]{2}(?<=\w)", inside) is not None
    )  # and not a face, as (；´д｀) is
    return opening + inside + rest[-1] if is_words and not _is_meant(found) else None


def _tidy_round(found: Match) -> str | None:
    """ASCII brackets are also code, so they must stand in a sentence: after Chinese, or after a word and a space."""
    preceding = before(found, 2)
    if not (_IS_CJK(preceding[-1:]) or re.fullmatch(r"[\w.\"'”’)] ", preceding)) or is_among_code(found):
        return None
    if re.fullmatch(r"\((?:;;|,+|:+|[^,]+, ?)\)", found[0]) and not re.match(r"\([^,]*\w \w", found[0]):
        return None  # a loop, a tuple or a face
    return _tidy(found)


def _remove_quotes(found: Match) -> str | None:
    return "" if _IS_CJK(around(found, 2) + found[0][0]) and not _is_meant(found) and not is_among_code(found) else None


_EDGE = rf"[{_SEPARATORS}：]|[,;] "
REPAIRS = (
    Repair("empty_brackets", _EMPTY_QUOTES, lambda text: substitute(_QUOTES, _remove_quotes, text)),
    Repair(
        "empty_brackets",
        rf"（(?:[{_FILLER}]*[)）]|[{_SEPARATORS}]|[^()（）\n]*(?:{_EDGE})[)）])",
        lambda text: substitute(_WIDE_ROUND, _tidy, text),
    ),
    Repair(
        "empty_brackets",
        rf"[ {CJK}”]\((?:[{_FILLER}]*[)）]|[{_SEPARATORS}]|[^()（）\n]*(?:{_EDGE})[)）])",
        lambda text: substitute(_ROUND, _tidy_round, text),
    ),
)
