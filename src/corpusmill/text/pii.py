"""Masking personal details by their form: e-mail addresses, phone numbers, IP addresses and Chinese ID numbers."""

from functools import cache, reduce
from typing import Any

import pyarrow as pa
import re2

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9a-fA-F]{1,4}"
# A short form must start with four digits, the first a number, or it would match `a::b` and `x[1::2]` in code.
_IPV6 = (
    rf"(?:{_GROUP}:){{7}}{_GROUP}"
    rf"|(?:[23][0-9a-fA-F]{{3}}(?::{_GROUP}){{1,6}}|[fF][c-eC-E][0-9a-fA-F]{{2}}(?::{_GROUP}){{0,6}})"
    rf"::{_GROUP}(?::{_GROUP}){{0,5}}"
)
_DIGIT = "[0-9０-９]"
_PHONES = (
    r"\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?(?:\d{2,4}[ .-]\d{3,4}[ .-]?\d{3,4}|\d{1,5}(?:[ .-]\d{2,4}){3,4}"
    r"|\d \d{4} \d{4}|\d{2,5}[ -]\d{5,8})|\+[1-9]\d{9,13}",  # with a country code
    r"(?:\+?1[ .-]?)?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d[ .-]\d{3}[ .-])\d{4}",  # North America
    rf"(?:(?:\+|00)?86[ -]?)?[1１][3-9３-９]{_DIGIT}(?:{_DIGIT}{{8}}|[ -]{_DIGIT}{{4}}[ -]{_DIGIT}{{4}})",  # China
    r"(?:0\d{1,4}[-－]|[(（]0\d{1,4}[)）] ?)(?:[2-9]\d{6,7}|[2-9]\d{2,3}[ -]\d{4})",  # with an area code
    r"0\d{2,4} \d{3,4} \d{4}|0[17]\d{3} \d{6}|09\d\d-\d{3}-?\d{3}|[48]00-(?:\d{3}-\d{4}|\d{4}-\d{3})",
)
# After such a word and a colon, any seven digits or more are a phone number, however they are grouped.
_PHONE_LABEL = r"(?i:\b(?:tel(?:e(?:phone|fon))?|phone|mobile?|fax|whatsapp)|电话|電話|手机|手機|传真|傳真|热线|熱線)"
_LABELLED_PHONE = (
    rf"({_PHONE_LABEL}(?:[号號][码碼]?| number)?[ .]?[:：][ .\n]?|(?i:\btel\.) ?)"
    r"\(?\+?D(?:[ ()./-]{0,3}D){6,14}D*()"
)
_BIRTH_DATE = r"(?:[1１][9９]|[2２][0０])D{2}(?:[0０]D|[1１][0-2０-２])(?:[0-2０-２]D|[3３][01０１])"
_CHINESE_ID = rf"[1-8１-８]D{{5}}{_BIRTH_DATE}D{{3}}[0-9０-９XxＸｘ]".replace("D", _DIGIT)

# A number must stand alone: not inside a longer one, a decimal or a version. RE2 has no look-around, so
# what stands on each side is captured and kept.
_BEFORE = r"(^|[^\d０-９.-]|(?:^|\D)[.-])"
_AFTER = r"($|[^\w０-９.]|\.(?:$|\D))"
_EMAIL = (
    r"()[\p{Latin}\d][\p{Latin}\w.%+'-]*[@＠](?:[A-Za-z][A-Za-z0-9-]*|\d+|\d[A-Za-z0-9-]{2,})(?:\.[A-Za-z0-9-]+)*"
    r"\.[A-Za-z]{2,24}()"
)
_RULES = {
    "email": ("[EMAIL]", _EMAIL),
    "chinese_id": ("[ID_NUMBER]", rf"(^|[^\d０-９.]|\D\.){_CHINESE_ID}($|[^\d０-９])"),
    "ip": ("[IP]", rf"(^|[^\w.]|(?:^|\D)\.)(?:{_IPV4}|{_IPV6}){_AFTER}"),
    "phone": ("[PHONE]", rf"{_BEFORE}(?:{'|'.join(_PHONES)}){_AFTER}", _LABELLED_PHONE.replace("D", _DIGIT)),
}


KINDS = tuple(_RULES)
"""In the order in which to mask them."""


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


def mask_kind(data: bytes, kind: str) -> bytes:
    """UTF-8 text with each detail of one kind replaced by its placeholder."""
    placeholder, *patterns = _RULES[kind]
    for pattern in patterns:
        pieces: list[bytes | memoryview] = []
        rest = memoryview(data)
        while found := _compiled(pattern).search(rest):
            pieces += rest[: found.end(1)], placeholder.encode()
            rest = rest[found.start(2) :]  # The next match may need the character after this one.
        data = b"".join([*pieces, rest]) if pieces else data
    return data


def mask_text(text: str) -> str:
    """With each personal detail replaced by a placeholder such as `[EMAIL]`."""
    return reduce(mask_kind, KINDS, text.encode()).decode()


def mask(texts: pa.Array) -> pa.Array:
    return pa.array([text and mask_text(text) for text in texts.to_pylist()], texts.type)
