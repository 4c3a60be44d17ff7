"""Byte ranges within texts: finding lines and sentences, reading ranges, and cutting them out."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Bytes, Offsets, decode, strings, utf8, word
from corpusmill.text.indices import running_offsets
from corpusmill.text.jit import inline, kernel

_NEWLINE = 0x0A
_FULL_STOPS = tuple(map(ord, "。！？｡।؟"))  # These end a sentence with no space after them.
_CLOSERS = tuple(map(ord, "\"')]”’»」』）】》"))


class Spans(NamedTuple):
    """Span `i` is bytes `starts[i]` to `ends[i]` of text `rows[i]`."""

    rows: Offsets
    starts: Offsets
    ends: Offsets

    def take(self, which: np.ndarray) -> "Spans":
        return Spans(self.rows[which], self.starts[which], self.ends[which])


def lines(texts: pa.Array) -> Spans:
    """Each line that is not blank, without the spaces around it."""
    return Spans(*_split(*utf8(texts), False))


def sentences(texts: pa.Array) -> Spans:
    """Each sentence, without the spaces around it. A line break ends one, and so do Chinese stops."""
    return Spans(*_split(*utf8(texts), True))


def span_texts(texts: pa.Array, spans: Spans) -> pa.Array:
    """The text of each span."""
    data, offsets = utf8(texts)
    ends = running_offsets(spans.ends - spans.starts)
    out = np.empty(ends[-1], np.uint8)
    _gather(data, offsets[spans.rows] + spans.starts, out, ends)
    return strings(out, ends)


def cut(texts: pa.Array, spans: Spans) -> pa.Array:
    """The texts without the union of the spans. Of the white space on both sides of a cut, the wider break stays."""
    if not len(spans.rows):
        return texts
    data, offsets = utf8(texts)
    order = np.lexsort((spans.starts, spans.rows))
    rows, starts, stops = (column.astype(np.int64) for column in spans.take(order))
    out, ends = np.empty(len(data), np.uint8), np.zeros_like(offsets)
    _cut(data, offsets, rows, starts, stops, out, ends)
    return strings(out[: ends[-1]], ends)


@inline
def _copy(source: Bytes, start: int, stop: int, out: Bytes, at: int) -> int:
    piece, target = source[start:stop], out[at : at + stop - start]
    for i in range(len(piece)):  # Numba vectorises this loop, but not slice assignment.
        target[i] = piece[i]
    return at + len(piece)


@inline
def _line_end(data: Bytes, at: int, stop: int) -> int:
    ones = np.uint64(0x0101010101010101)
    while at + 8 <= stop:  # Eight bytes at a time: a line break becomes a zero byte, which borrows.
        eight = word(data, at, 8) ^ ones * np.uint64(_NEWLINE)
        if (eight - ones) & ~eight & ones << np.uint64(7):
            break
        at += 8
    while at < stop and data[np.uint64(at)] != _NEWLINE:
        at += 1
    return at


@kernel
def _sentence_end(data: Bytes, start: int, stop: int) -> int:
    at = start
    while at < stop and data[at] != _NEWLINE:
        point, size = decode(data, at)
        at += size
        unspaced = point > 0x7F and point in _FULL_STOPS
        if not (unspaced or point == 0x2E or point == 0x21 or point == 0x3F):
            continue
        after_capital = point == 0x2E and at - start >= 2 and 0x41 <= data[at - 2] <= 0x5A
        initial = after_capital and (at - start == 2 or data[at - 3] <= 0x2E)
        while at < stop:
            following, size = decode(data, at)
            if following not in _CLOSERS and following not in _FULL_STOPS:
                break
            at += size
        if unspaced or (not initial and at + 1 < stop and data[at] == 0x20 and not 0x61 <= data[at + 1] <= 0x7A):
            break
    return at


@kernel
def _split(data: Bytes, offsets: Offsets, by_sentence: bool) -> tuple[Offsets, Offsets, Offsets]:
    room = len(data) // 2 + len(offsets)  # Pages that are never written cost no memory.
    rows, starts, ends = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        first, stop = offsets[text], offsets[text + 1]
        at = first
        while at < stop:
            if data[at] <= 0x20:
                at += 1
                continue
            start = at
            at = _sentence_end(data, at, stop) if by_sentence else _line_end(data, at, stop)
            end = at
            while data[end - 1] <= 0x20:
                end -= 1
            rows[count], starts[count], ends[count] = text, start - first, end - first
            count += 1
    return rows[:count].copy(), starts[:count].copy(), ends[:count].copy()


@kernel
def _gather(data: Bytes, starts: Offsets, out: Bytes, ends: Offsets) -> None:
    for i in range(len(starts)):
        _copy(data, starts[i], starts[i] + ends[i + 1] - ends[i], out, ends[i])


@kernel
def _cut(
    data: Bytes, offsets: Offsets, rows: Offsets, starts: Offsets, stops: Offsets, out: Bytes, ends: Offsets
) -> None:
    size = span = 0
    for text in range(len(offsets) - 1):
        source, first, at = data[offsets[text] : offsets[text + 1]], size, 0
        while span < len(rows) and rows[span] == text:
            if starts[span] > at:
                size = _copy(source, at, starts[span], out, size)
            if stops[span] > at:
                left, at = size, stops[span]
                right, newlines = at, 0
                while left > first and out[left - 1] <= 0x20:
                    left -= 1
                    newlines += out[left] == _NEWLINE
                while right < len(source) and source[right] <= 0x20:
                    newlines -= source[right] == _NEWLINE
                    right += 1
                if left == first or right == len(source):
                    size, at = left, right
                elif newlines > 0 or (newlines == 0 and right == at):
                    at = right
                else:
                    size = left
            span += 1
        size = _copy(source, at, len(source), out, size)
        ends[text + 1] = size
