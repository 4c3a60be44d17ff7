"""UTF-8 that was read as Windows-1252, Latin-1, Mac Roman or GBK. Only what decodes back exactly is repaired."""

import re
from functools import partial

from corpusmill.cleaning.context import CJK, Match, around, finder, substitute
from corpusmill.cleaning.repair import Repair, Trigger

_WINDOWS_BYTES = {ord(c): byte for byte in range(0x80, 0xA0) for c in bytes([byte]).decode("cp1252", "ignore")}
_TAIL = f"[\x80-\xbf{''.join(map(chr, _WINDOWS_BYTES))}]"
# Left out: × and ß, which real text often puts before a no-break space or a quotation mark, unless more follows.
_MISREAD = f"[Â-ÖØ-Þ]{_TAIL}|×{_TAIL}×{_TAIL}|[à-ï]{_TAIL}{{2}}|[ð-ô]{_TAIL}{{3}}"
_MISREAD_RUN = re.compile(
    f"[Â-ô](?:(?<=[Â-Þ]){_TAIL}|(?<=[à-ï]){_TAIL}{{2}}|(?<=[ð-ô]){_TAIL}{{3}})(?:{_MISREAD}|×{_TAIL})*+"
)
_MOST_LAYERS = 3
_MAC_PUNCTUATION = "‚Ä[ìîòôúù¢¶]"

# What the commonest Chinese characters and punctuation turn into under GBK.
_GBK_SIGN = "[鐨锛銆鈥鏄鍦鎴杩]|浣犲|涓[€\ue15f]"
_WIDE_RUN = re.compile(r"[^\x00-\x7f]{3,}")
_CHINESE = re.compile(f"[{CJK}—-…]+")

_is_about_encodings = finder(r"[Mm]ojibake|UTF-?8|utf-?8|Latin-1|1252|8859|GBK|[乱亂][码碼]")


def _reread_western(found: Match) -> str | None:
    from ftfy.badness import is_bad  # Slow to import, and most corpora never get here.

    try:
        reread = found[0].translate(_WINDOWS_BYTES).encode("latin-1").decode()
    except UnicodeDecodeError:
        return None
    # Real words can have the same form, as `É»` in French does; ftfy knows which are plausible.
    is_garbled = len(reread) > 2 or is_bad(found.string[max(found.start() - 3, 0) : found.end() + 3])
    return reread if is_garbled and not _is_about_encodings(around(found)) else None


def _fix_western(text: str) -> str:
    for _ in range(_MOST_LAYERS):  # All at once: the next repairs would remove the controls that a layer is made of.
        text, garbled = substitute(_MISREAD_RUN, _reread_western, text), text
        if text == garbled:
            break
    return text


def _reread_mac(found: Match) -> str | None:
    return None if _is_about_encodings(around(found)) else found[0].encode("mac_roman").decode()


def _reread_gbk(found: Match) -> str | None:
    try:
        reread = b"\x80".join(part.encode("gb18030") for part in found[0].split("€")).decode()
    except UnicodeDecodeError:
        return None
    return reread if _CHINESE.fullmatch(reread) and not _is_about_encodings(around(found)) else None


REPAIRS = (
    Repair(
        "mojibake",
        (Trigger("‚", "Ä"),),
        _MAC_PUNCTUATION,
        partial(substitute, re.compile(_MAC_PUNCTUATION), _reread_mac),
    ),
    Repair("mojibake", (Trigger("Â-ô", _TAIL[1:-1]),), _MISREAD, _fix_western),
    Repair("mojibake", (Trigger("", "鐨锛銆鈥鏄鍦鎴杩犲涓"),), _GBK_SIGN, partial(substitute, _WIDE_RUN, _reread_gbk)),
)
