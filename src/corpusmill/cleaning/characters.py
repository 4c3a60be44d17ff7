"""Control and invisible characters, odd spaces, and Unicode normal form C.

Joiners, variation selectors and tag characters stay: emoji, Persian and Indic scripts need them. So do full-width
forms and the ideographic space, which is why the form is C and not KC.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from corpusmill.cleaning.repair import Repair, Trigger

_LINE_BREAKS = "\r\v\f\u2028\u2029"
_SPACES = "\xa0\u1680\u202f\u205f" + "".join(map(chr, range(0x2000, 0x200B)))
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"
_INVISIBLE = "\xad\u200b\u2060\ufeff\ufffe\uffff"
_DIRECTION_MARKS = "\u200e\u200f\u202a-\u202e\u2066-\u2069"
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"

# With the rest of a terminal's colour code, or of UTF-8 punctuation that lost its first byte.
_CONTROL = re.compile(rf"[{_CONTROLS}](?:(?<=\x1b)\[[0-9;?]{{0,40}}[A-Za-z]|(?<=\x80)[\x90-\x9e])?")
_REPLACEMENTS = {
    **dict.fromkeys(_LINE_BREAKS, "\n"),
    **dict.fromkeys("\x1c\x1d\x1e\x1f", " "),
    # In real text a C1 control is Windows-1252 punctuation that was read as Latin-1.
    **{chr(byte): bytes([byte]).decode("cp1252", "ignore") for byte in range(0x80, 0xA0)},
    **{f"\x80{chr(byte)}": bytes([0xE2, 0x80, byte]).decode() for byte in range(0x90, 0x9F)},
}
# Thai, Lao, Burmese and Khmer mark the ends of words with a zero-width space.
_ZERO_WIDTH_SPACE = re.compile("\u200b(?<![\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]\u200b)")
_DIRECTION_MARK = re.compile(f"[{_DIRECTION_MARKS}]")
# Marks, conjoining jamo, and the blocks with characters that have another canonical form.
_MAY_CHANGE = (
    r"\pM\x{374}\x{37e}\x{387}\x{958}-\x{95f}\x{9dc}-\x{9df}\x{a33}-\x{a5e}\x{b5c}\x{b5d}\x{f43}-\x{f69}"
    r"\x{1161}-\x{11c2}\x{1f71}-\x{1ffd}\x{2000}\x{2001}\x{2126}\x{212a}\x{212b}\x{2329}\x{232a}\x{2adc}"
    r"\x{f900}-\x{fb4e}\x{1d15e}-\x{1d1c0}\x{2f800}-\x{2fa1d}"
)
_NORMALISED_AT_ONCE = re.compile(r".{1,1000}+[^\x00-\x7f\u4e00-\u9fff]{0,1000}+", re.DOTALL)


def _remove_controls(text: str) -> str:
    return _CONTROL.sub(lambda found: _REPLACEMENTS.get(found[0], ""), text.replace("\r\n", "\n"))


def _remove_invisible(text: str) -> str:
    for character in _INVISIBLE:
        if character in text:
            text = _ZERO_WIDTH_SPACE.sub("", text) if character == "\u200b" else text.replace(character, "")
    return text


def _compose(text: str) -> str:
    # In pieces that end before a base character, because Python sorts a run of marks in quadratic time.
    return _NORMALISED_AT_ONCE.sub(lambda piece: unicodedata.normalize("NFC", piece[0]), text)


def _repair(name: str, characters: str, fix: Callable[[str], str], unless: tuple[str, ...] = ()) -> Repair:
    return Repair(name, (Trigger("", characters),), f"[{characters}]", fix, unless)


REPAIRS = (
    _repair("control_characters", _CONTROLS, _remove_controls),
    _repair("invisible_characters", _INVISIBLE, _remove_invisible),
    _repair("invisible_characters", _DIRECTION_MARKS, partial(_DIRECTION_MARK.sub, ""), (f"[{_RIGHT_TO_LEFT}]",)),
    _repair("whitespace", _SPACES, partial(re.compile(f"[{_SPACES}]").sub, " ")),
    _repair("unicode_form", _MAY_CHANGE, _compose),
)
