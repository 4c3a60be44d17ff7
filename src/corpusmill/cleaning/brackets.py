"""Brackets emptied by an extractor that dropped a template, as in `孟子（）` and `Plato (; born 428 BC)`."""

import re

from corpusmill.cleaning.context import CJK, HERE, Match, around, before, finder, is_among_code, substitute
from corpusmill.cleaning.repair import Repair, Trigger

_SEPARATORS = ",;，；、"
_FILLER = f"{_SEPARATORS}:： \u3000"
_EMPTY_QUOTES = "《 ?》|「 ?」|『』|“”|〈〉|【】"
_INSIDE = r"[^()（）\n]"
_PARENTHESES = re.compile(
    rf"[(（](?:[{_FILLER}]{{0,40}}+[)）]"  # with nothing in them
    rf"|[{_SEPARATORS}][{_FILLER}]{{0,40}}+(?=\w{_INSIDE}{{0,200}}+[(（])"  # a separator first, and brackets inside
    rf"|(?=[{_SEPARATORS}]){_INSIDE}{{1,200}}+[)）]"  # a separator first
    rf"|(?=\w{{1,10}}：[，；]){_INSIDE}{{1,200}}+[)）]"  # an empty label first
    rf"|{_INSIDE}{{1,200}}+(?:(?<=[，；、：])|(?<=[,;] ))[)）])"  # a separator last
)
_QUOTES = re.compile(_EMPTY_QUOTES)
# What introduces a word in another language or spelling, with the word gone.
_LANGUAGE_LABEL = re.compile(
    rf"(?:^|[{_SEPARATORS}])(?:\w{{1,8}}[语語文话話音名]|\w{{0,8}}(?:拼音|[缩縮转轉][写寫]|[简簡][称稱]))："
    rf"(?= *+(?:$|[{_SEPARATORS}]))"
)
_WORD = re.compile(r"[A-Za-z\d]{2}|[^\W\x00-\xff]{2}|[\u4e00-\u9fff]")
_OPTIONS = re.compile(r"(?<![A-Za-z])[AＡ][.．、:：)） ].{1,200}?[BＢ][.．、:：)） ]", re.DOTALL)
_TUPLE_LOOP_OR_FACE = re.compile(r"\((?:[,;:]+|[^\s,]+, |[;,][^ ,;].*)\)")

_has_cjk = finder(f"[{CJK}]")
_is_about_punctuation = finder(
    r"\b(?:[Pp]arenthes[ei]s|parens|[Bb]rackets?|empty|tuples?|unit type|functions?|methods?|operators?|calls?|returns?"
    rf"|arguments?|syntax)\b|(?:[括引逗分顿頓冒问問]|[书書]名)[号號弧]|符[号號]{HERE}|[标標][点點]|字符串|空格"
)
_is_about_code = finder(
    rf"[运運]算[符子]|[调調]用|元[组組]|函[数數式]|[参參][数數]"
    rf"|\b(?:def|fn|func|sub|void|int) \w+ {HERE}|{HERE}(?::$| ?\{{|;$|; +#)"
)
_is_question = finder(rf"(?:下列|哪|填).{{0,30}}{HERE}|{HERE} *[？?]|[？?=＝] *{HERE}")
_ends_question = finder(rf"^.{{0,50}}[是为為有于於括指]{HERE} *[。.]? *$")


def _is_blank_to_fill(found: Match, line: str) -> bool:
    """An exam's blank is wide, or ends a question, or has options after it."""
    inside = found[0][1:-1]
    if inside.strip():
        return False
    if len(inside) > 1 or inside == "\u3000" or _is_question(line) or _ends_question(around(found, 60)):
        return True
    return _OPTIONS.search(found.string, found.end(), found.end() + 60) is not None


def _could_be_code(found: Match) -> bool:
    """ASCII brackets must stand in a sentence: after Chinese, or after a word and a space."""
    preceding = before(found, 2)
    is_in_sentence = _has_cjk(preceding[-1:]) or re.fullmatch(r"[\w.\"'”’)] |.”", preceding)
    if not is_in_sentence or _TUPLE_LOOP_OR_FACE.fullmatch(found[0]):
        return True
    return is_among_code(found) or _is_about_code(around(found, 30))


def _tidy_parentheses(found: Match) -> str | None:
    """The brackets without the separators at their edges, or nothing if that was all they held."""
    opening, inside, closing = found[0][0], found[0][1:-1], found[0][-1]
    if opening == "(" and _could_be_code(found):
        return None
    if closing not in ")）":
        return opening
    line = around(found, 50 if opening == "(" else 20)
    if "：" in inside:
        inside = _LANGUAGE_LABEL.sub("", inside)
    if not inside.strip(_FILLER):
        return None if _is_about_punctuation(line) or _is_blank_to_fill(found, line) else ""
    # Without a word it is a face, such as （；´д｀）, or a list of punctuation marks.
    return opening + inside.strip(f"{_SEPARATORS} \u3000") + closing if _WORD.search(inside) else None


def _remove_quotes(found: Match) -> str | None:
    is_chinese = _has_cjk(around(found, 2) + found[0][0])
    return "" if is_chinese and not _is_about_punctuation(around(found, 20)) else None


REPAIRS = (
    Repair(
        "empty_brackets",
        (Trigger("《「『“〈【", " 》」』”〉】"),),
        _EMPTY_QUOTES,
        lambda text: substitute(_QUOTES, _remove_quotes, text),
    ),
    Repair(
        "empty_brackets",
        (Trigger("(（", f"{_FILLER})）"), Trigger("，；、： ", ")）"), Trigger("：", "，；")),
        rf"(?:（|[ {CJK}”]\()(?:[{_FILLER}]*[)）]|[{_SEPARATORS}]|{_INSIDE}*(?:[，；、：]|[,;] )[)）])|：[，；]",
        lambda text: substitute(_PARENTHESES, _tidy_parentheses, text),
    ),
)
