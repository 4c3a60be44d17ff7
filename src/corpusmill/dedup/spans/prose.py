"""Telling paragraphs of prose from code, tables and fragments, which repeat by nature and break if lines go missing."""

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import Mask
from corpusmill.text.buffers import Bytes, Offsets, decode, utf8
from corpusmill.text.jit import inline, kernel
from corpusmill.text.spans import Spans, lines

_TAB, _SPACE, _BACKTICK, _TILDE, _HASH, _SLASH, _STAR = b"\t `~#/*"
_STOPS = tuple(map(ord, ".!?…。！？｡।؟"))
_CLOSERS = tuple(map(ord, "\"')]”’»」』）】》"))
_UNFINISHED = tuple(map(ord, ",:;([{}\\，：（、"))  # What follows depends on a line that ends so, or it is code.
_WRAP_WIDTHS = (50, 120)
_CODE_INDENT = 4
_COUNTED_BYTES = 224  # at a time, so that the counts fit in bytes
_BYTES_PER_SIGN = 40  # A sentence has fewer signs of code than one in this many bytes.


def paragraphs(texts: pa.Array, min_bytes: int) -> tuple[Spans, Mask]:
    """Each line, or hard-wrapped run of lines, and whether it is prose of at least this length."""
    found = lines(texts)
    prose = np.empty(len(found.rows), np.bool_)
    count = _find_prose(*utf8(texts), *found, min_bytes, prose)
    return Spans(*(column[:count] for column in found)), prose[:count]


def whole_sentences(texts: pa.Array, spans: Spans) -> Mask:
    """Which spans end in a full stop or its like."""
    data, offsets = utf8(texts)
    whole = np.empty(len(spans.rows), np.bool_)
    _mark_sentences(data, offsets[spans.rows] + spans.starts, offsets[spans.rows] + spans.ends, whole)
    return whole


@inline
def _last_character(text: Bytes, end: int) -> tuple[int, int]:
    end -= 1
    while text[end] & 0xC0 == 0x80:
        end -= 1
    return decode(text, end)


@inline
def _ends_sentence(text: Bytes, start: int, end: int) -> bool:
    point, size = _last_character(text, end)
    while end - size > start and point in _CLOSERS:
        end -= size
        point, size = _last_character(text, end)
    return point in _STOPS


@inline
def _count_signs(piece: Bytes) -> tuple[int, int, int, int]:
    """After the first byte: signs of code, borders of cells, figures, and the ends of comments and docstrings.

    It uses comparisons alone, for the SIMD lanes.
    """
    signs = cells = figures = delimiters = np.uint8(0)
    following = piece[1:]
    for i in range(len(following)):
        before, byte = piece[i], following[i]
        bracket = (np.uint8(before - 0x61) < 26) & (byte == 0x28)  # call(
        field = (before == 0x2C) & (np.uint8((byte | 0x20) - 0x61) < 26)  # one,two
        sign = (byte == 0x7B) | (byte == 0x5C) | (byte == 0x5F) | (np.uint8(byte - 0x3C) < 3)  # { \ _ < = >
        signs = np.uint8(signs + (bracket | field | sign))
        cells = np.uint8(cells + ((byte == 0x7C) | (byte == _TAB)))
        figures = np.uint8(figures + (np.uint8(byte - 0x2A) < 16))  # digits and * + , - . /
        quotes = (before == byte) & ((byte == 0x22) | (byte == 0x27))
        comment = ((before == _SLASH) & (byte == _STAR)) | ((before == _STAR) & (byte == _SLASH))
        delimiters = np.uint8(delimiters + (quotes | comment))
    return int(np.int64(signs)), int(np.int64(cells)), int(np.int64(figures)), int(np.int64(delimiters))


@inline
def _indent(text: Bytes, start: int) -> int:
    indent = 0
    while indent < start and text[start - indent - 1] == _SPACE:
        indent += 1
    return indent


@inline
def _is_prose(text: Bytes, start: int, end: int) -> bool:
    first, indent = text[start], _indent(text, start)
    if indent >= _CODE_INDENT or (indent < start and text[start - indent - 1] == _TAB):
        return False
    if first == _HASH or (first == _SLASH and end - start > 1 and text[start + 1] == _SLASH):
        return False
    signs = cells = figures = 0
    for at in range(start, end - 1, _COUNTED_BYTES):
        counts = _count_signs(text[at : min(at + _COUNTED_BYTES + 1, end)])
        if counts[3]:
            return False
        signs, cells, figures = signs + counts[0], cells + counts[1], figures + counts[2]
    if cells > 1 or first == 0x7C or 2 * figures > end - start:
        return False
    if _ends_sentence(text, start, end):
        return signs * _BYTES_PER_SIGN <= end - start
    return signs + cells == 0 and _last_character(text, end)[0] not in _UNFINISHED


@inline
def _is_fence(text: Bytes, start: int, end: int) -> bool:
    mark = text[start]
    return bool(end - start >= 3 and mark in (_BACKTICK, _TILDE) and mark == text[start + 1] == text[start + 2])


@inline
def _wrapped_run(text: Bytes, rows: Offsets, starts: Offsets, ends: Offsets, first: int) -> tuple[int, bool]:
    """The last of the lines from `first` that each break off at a usual width, and whether they read as wrapped."""
    last, continued = first, False
    while (
        last + 1 < len(rows)
        and rows[last + 1] == rows[first]
        and _WRAP_WIDTHS[0] <= ends[last] - starts[last] <= _WRAP_WIDTHS[1]
        and starts[last + 1] - ends[last] - 1 == _indent(text, starts[last + 1]) < _CODE_INDENT
        and not _ends_sentence(text, starts[last], ends[last])
        and not _is_fence(text, starts[last + 1], ends[last + 1])
    ):
        last += 1
        continued |= 0x61 <= text[starts[last]] <= 0x7A
    return last, continued


@kernel
def _find_prose(
    data: Bytes, offsets: Offsets, rows: Offsets, starts: Offsets, ends: Offsets, min_bytes: int, prose: Mask
) -> int:
    """Joins wrapped lines in place, and returns how many paragraphs there are."""
    count, line, examined, row, fenced, text = 0, 0, -1, -1, False, data[:0]
    while line < len(rows):
        if rows[line] != row:
            row, fenced = rows[line], False
            text = data[offsets[row] : offsets[row + 1]]
        start = starts[line]
        fence = _is_fence(text, start, ends[line])
        fenced ^= fence
        wrapped = False
        if line > examined and not fenced:
            examined, wrapped = _wrapped_run(text, rows, starts, ends, line)
            line = examined if wrapped else line
        end = ends[line]
        whole = not (fence or fenced) and (not wrapped or _ends_sentence(text, start, end))
        prose[count] = end - start >= min_bytes and whole and _is_prose(text, start, end)
        rows[count], starts[count], ends[count] = row, start, end
        count, line = count + 1, line + 1
    return count


@kernel
def _mark_sentences(data: Bytes, starts: Offsets, ends: Offsets, whole: Mask) -> None:
    for i in range(len(whole)):
        whole[i] = _ends_sentence(data, starts[i], ends[i])
