"""What each code point means to the text kernel."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

CharacterTable = NDArray[np.uint32]

POINT = 0x1FFFFF  # the bits that hold the folded code point
JOINING = 1 << 21  # a letter, mark or digit that joins its neighbours into one unit
ALONE = 1 << 22  # a character of a script written without spaces: a unit by itself
SYMBOL = 1 << 23  # punctuation, symbols and emoji: visible, but part of no unit

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x312F),  # ideographic marks, kana, Bopomofo
    (0x31A0, 0x31FF),
    (0x3400, 0xA4CF),  # Han, Yi
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),  # half-width katakana
    (0x1AFF0, 0x1B2FF),
)
_COMMON_HAN = [*range(0x3400, 0x4DC0), *range(0x4E00, 0xA000)]
_HAN_PLANES = slice(0x20000, 0x40000)
_FULL_WIDTH_ASCII = slice(0xFF01, 0xFF5F)
_VARIATION_SELECTORS = slice(0xFE00, 0xFE10)


@cache
def character_table() -> CharacterTable:
    """Each code point's lower-cased form, with its class in the high bits. Spaces and invisible characters are 0."""
    table = np.zeros(0x110000, np.uint32)
    classes = {"L": JOINING, "M": JOINING, "N": JOINING, "P": SYMBOL, "S": SYMBOL}
    table[: _HAN_PLANES.start] = [
        kind | ord(character.lower()[0]) if (kind := classes.get(unicodedata.category(character)[0])) else 0
        for character in map(chr, range(_HAN_PLANES.start))
    ]
    for first, last in _UNSPACED_SCRIPTS:
        script = table[first : last + 1]
        script[script & JOINING != 0] ^= JOINING | ALONE
    table[_HAN_PLANES] = np.arange(_HAN_PLANES.start, _HAN_PLANES.stop) | ALONE
    table[_FULL_WIDTH_ASCII] = table[0x21:0x7F]
    table[_VARIATION_SELECTORS] = 0  # Unicode calls them marks, which would make a unit of every emoji.
    return table


@cache
def simplifying_table() -> CharacterTable:
    """As `character_table`, with each Traditional Chinese character folded to its Simplified form."""
    from zhconv_rs import zhconv

    table = character_table().copy()
    apart = "\n".join(map(chr, _COMMON_HAN))  # Side by side, they would be converted as words.
    table[_COMMON_HAN] = [ALONE | ord(simple) for simple in zhconv(apart, "zh-hans").split("\n")]
    return table
