"""One pass over each line's characters, for every count that the rules need.

A *token* is a run of characters between spaces, and a *word* is a token with a letter or digit. A character of a
script written without spaces is counted by itself, and parts tokens as a space does.
"""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Bytes, Offsets, decode, utf8
from corpusmill.text.characters import ALONE, JOINING, SYMBOL, character_table
from corpusmill.text.hashing import MULTIPLIER, mix
from corpusmill.text.jit import inline, kernel
from corpusmill.text.spans import Spans

Kinds = NDArray[np.uint16]
LineCounts = NDArray[np.void]

_UNSPACED_STOPS = "。！？｡"
STOPS = ".!?‼⁇⁈⁉．։؟۔।॥።፧။។៕།᠃᱾꯫" + _UNSPACED_STOPS
CLOSERS = "\"')”’“»«」』）】》*_"
_BULLETS = "-*•·‣▪●◦■□◆◇►▶‧・"

_TOKEN, _WORD, _LETTER, _UNSPACED, _NOTABLE, _STOP, _UNSPACED_STOP, _CLOSER, _BULLET, _UNPUNCTUATED = (
    1 << bit for bit in range(10)
)
_DOT, _ELLIPSIS, _HASH, _CURLY, _OPEN, _CLOSE = map(ord, ".…#{[]")
_WRAPPED_BYTES = 50

_COUNTS = ("tokens", "words", "alpha_words", "word_characters", "unspaced", "characters")
_MARKS = ("hashes", "curly_brackets", "ellipses", "inner_stops")
_FLAGS = ("opens_paragraph", "bullet", "ends_in_stop", "ends_in_ellipsis", "wrapped")
_LINE = np.dtype(
    [("key", np.uint64), *((name, np.int32) for name in _COUNTS + _MARKS), *((name, np.bool_) for name in _FLAGS)],
    align=True,
)


def count_lines(texts: pa.Array, lines: Spans) -> LineCounts:
    """A record for each line. Equal lines have the same `key`."""
    data, offsets = utf8(texts)
    counts = np.zeros(len(lines.rows), _LINE)
    starts, ends = offsets[lines.rows] + lines.starts, offsets[lines.rows] + lines.ends
    _count_characters(data, starts, ends, _kinds(), counts)
    _inspect_edges(data, lines.rows, starts, ends, _kinds(), counts)
    return counts


@cache
def _kinds() -> Kinds:
    table = character_table()
    kinds = np.zeros(len(table), np.uint16)
    kinds[table & SYMBOL != 0] = _TOKEN
    kinds[table & JOINING != 0] = _TOKEN | _WORD | _LETTER
    kinds[table & ALONE != 0] = _UNSPACED
    for point in np.flatnonzero(kinds[:0x10000] & _LETTER).tolist():
        if chr(point).isnumeric():
            kinds[point] = _TOKEN | _WORD
    # Chinese punctuation brings its own space. Each mark would otherwise be a token with no letter.
    for point in (*range(0x3000, 0x3020), *range(0xFE30, 0xFE70), *range(0xFF01, 0xFF66), *map(ord, "“”—…·‧・")):
        if unicodedata.category(chr(point)).startswith("P"):
            kinds[point] = 0
    marks = {"#{…": _NOTABLE, STOPS: _NOTABLE | _STOP, _UNSPACED_STOPS: _UNSPACED_STOP}
    for characters, kind in (marks | {CLOSERS: _CLOSER, _BULLETS: _BULLET}).items():
        kinds[list(map(ord, characters))] |= kind
    kinds[0x0E00:0x0F00] |= _UNPUNCTUATED  # Thai and Lao end a sentence with no mark.
    return kinds


@kernel
def _count_characters(data: Bytes, starts: Offsets, ends: Offsets, kinds: Kinds, counts: LineCounts) -> None:
    for number in range(len(starts)):
        line, at, end = counts[number], starts[number], ends[number]
        key = np.uint64(0)
        tokens = words = alpha_words = word_characters = unspaced = characters = seen = dots = 0
        run_end = -1
        while at < end:
            point, size = decode(data, at)
            kind = int(np.int64(kinds[np.uint64(point)]))
            key = (key ^ np.uint64(point)) * MULTIPLIER
            # Word ends are unpredictable, so there is no branch: a token counts where it first shows each kind.
            new = kind & ~seen
            seen = (seen | kind) & -(kind & _TOKEN)
            tokens += new & _TOKEN
            words += new & _WORD
            alpha_words += new & _LETTER
            word_characters += kind & _WORD
            unspaced += kind & _UNSPACED
            characters += 1
            if kind & _NOTABLE:
                line["hashes"] += point == _HASH
                line["curly_brackets"] += point == _CURLY
                if point in (_DOT, _ELLIPSIS):
                    before = dots if at == run_end else 0
                    dots, run_end = before + size, at + size  # `…` has three bytes, as `...` does.
                    line["ellipses"] += before < 3 <= dots
                if kind & _STOP and at + size + 3 < end:
                    line["inner_stops"] += _starts_sentence(data, at + size, kind, kinds)
            at += size
        line["key"], line["tokens"], line["characters"] = mix(key), tokens, characters
        line["words"], line["word_characters"] = words // _WORD, word_characters // _WORD
        line["alpha_words"], line["unspaced"] = alpha_words // _LETTER, unspaced // _UNSPACED


@inline
def _starts_sentence(data: Bytes, at: int, stop: int, kinds: Kinds) -> bool:
    """Whether a sentence follows the stop that ends at `at`."""
    following, size = decode(data, at)
    if stop & _UNSPACED_STOP:
        return bool(kinds[following] & _STOP == 0)
    at += size if kinds[following] & _CLOSER else 0
    return bool(data[at] == 0x20 and not 0x61 <= data[at + 1] <= 0x7A)


@kernel
def _inspect_edges(
    data: Bytes, rows: Offsets, starts: Offsets, ends: Offsets, kinds: Kinds, counts: LineCounts
) -> None:
    for number in range(len(starts)):
        line, start, end = counts[number], starts[number], ends[number]
        breaks = 2
        if number and rows[number - 1] == rows[number]:
            breaks = 0
            for at in range(ends[number - 1], start):
                breaks += data[at] == 0x0A
            if ends[number - 1] - starts[number - 1] >= _WRAPPED_BYTES and 0x61 <= data[start] <= 0x7A:
                counts[number - 1]["wrapped"] = not counts[number - 1]["ends_in_stop"]
        line["opens_paragraph"] = breaks > 1
        first, size = decode(data, start)
        line["bullet"] = kinds[first] & _BULLET != 0 and (
            first != 0x2A or (size < end - start and data[start + 1] == 0x20)
        )
        last = decode(data, _last_character(data, start, end))[0]
        line["ends_in_ellipsis"] = last == _ELLIPSIS or (
            end - start >= 3 and data[end - 1] == data[end - 2] == data[end - 3] == _DOT
        )
        line["ends_in_stop"] = _ends_in_stop(data, start, end, kinds)


@inline
def _last_character(data: Bytes, start: int, end: int) -> int:
    at = end - 1
    while at > start and data[at] & 0xC0 == 0x80:
        at -= 1
    return at


@inline
def _ends_in_stop(data: Bytes, start: int, end: int, kinds: Kinds) -> bool:
    """Closing quotes and brackets may follow the stop, and so may citations such as [12]."""
    in_citation = False
    while end > start:
        end = _last_character(data, start, end)
        point = decode(data, end)[0]
        if point == _CLOSE or (in_citation and 0x30 <= point <= 0x39):
            in_citation = True
        elif in_citation and point == _OPEN:
            in_citation = False
        elif not kinds[point] & _CLOSER:
            return bool(kinds[point] & (_STOP | _UNPUNCTUATED))
    return False
