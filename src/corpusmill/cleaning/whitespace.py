"""White space in prose. Code and Markdown keep their layout, and every line but the first keeps its indentation."""

import numpy as np

from corpusmill.text.buffers import Bytes
from corpusmill.text.jit import inline, kernel

_TAB, _NEWLINE, _RETURN, _SPACE = b"\t\n\r "
_HASH, _BAR, _BACKTICK, _SEMICOLON, _EQUALS, _OPEN, _CLOSE, _BRACE, _CLOSE_SQUARE, _STAR = b"#|`;=(){]*"
_BACKSLASH, _PERCENT, _END_BRACE = b"\\%}"
_WIDE_OPEN_END = "（".encode()[-1]
_BLOCK_OPENERS = tuple(b":>([{\\")
_CODE_SYMBOLS = tuple(b"=[{<+*_")
_WIDEST_TABLE = 160
_AS_IT_IS = -1


def tidy(data: bytes) -> bytes:
    """No blanks at the ends of lines or of the text, no two blank lines in a row, and one space between words."""
    out = np.empty(len(data), np.uint8)
    size = _tidy(np.frombuffer(data, np.uint8), out)
    return data if size == _AS_IT_IS else out[:size].tobytes()


@inline
def _is_no_break_space(data: Bytes, at: int) -> bool:
    return bool(data[at] == 0xC2 and data[at + 1] == 0xA0)


# The next three have no early exit and unsigned indices, so their loops are vectorised.


@kernel
def _has_pair(data: Bytes, start: int, stop: int, left: int, right: int) -> bool:
    found = False
    for at in range(start, stop - 1):
        found |= (data[np.uint64(at)] == left) & (data[np.uint64(at + 1)] == right)
    return found


@kernel
def _has_gap(data: Bytes, start: int, stop: int) -> bool:
    """Whether there are two spaces in a row, or a no-break space."""
    found = False
    for at in range(start, stop - 1):
        left, right = data[np.uint64(at)], data[np.uint64(at + 1)]
        found |= ((left == _SPACE) & (right == _SPACE)) | ((left == 0xC2) & (right == 0xA0))
    return found


@kernel
def _has_loose_ends(data: Bytes) -> bool:
    found = min(data[0], data[-1]) <= _SPACE or data[-1] == 0x80 or len(data) < 4 or data[1] == _NEWLINE
    for at in range(len(data) - 2):
        first, second, third = data[np.uint64(at)], data[np.uint64(at + 1)], data[np.uint64(at + 2)]
        is_blank = (second <= _SPACE) & ((second != _NEWLINE) | (first == _NEWLINE))
        found |= (third == _NEWLINE) & (is_blank | ((first == 0x80) & (second == 0x80)))
    return bool(found)


@inline
def _line(data: Bytes, start: int) -> tuple[int, int, int]:
    """Where the words of the line at `start` begin and end, and where the line ends."""
    stop = start
    while stop < len(data) and data[np.uint64(stop)] != _NEWLINE:
        stop += 1
    first, last = start, stop
    while last > first:
        if data[last - 1] in (_SPACE, _TAB, _RETURN):
            last -= 1
        elif last - first >= 3 and data[last - 3] == 0xE3 and data[last - 2] == 0x80 and data[last - 1] == 0x80:
            last -= 3  # the ideographic space
        elif last - first >= 2 and _is_no_break_space(data, last - 2) and (last - first == 2 or data[last - 3] < 0x80):
            last -= 2
        else:
            break
    while first < last and (data[first] in (_SPACE, _TAB) or _is_no_break_space(data, first)):
        first += 1 + (data[first] == 0xC2)
    return first, last, stop


@kernel
def _has_any(data: Bytes, start: int, stop: int, wanted: tuple[int, ...]) -> bool:
    found = False
    for at in range(start, stop):
        found |= data[at] in wanted
    return found


@inline
def _is_laid_out(data: Bytes, start: int, first: int, last: int, previous_end: int) -> bool:
    """Whether the line is code or Markdown. A wrong yes costs only some spare white space."""
    head, end = data[first], data[last - 1]
    is_indented = first - start > 1 + (data[start] == 0xC2) or data[start] == _TAB
    found = is_indented and (
        previous_end in _BLOCK_OPENERS or end == _CLOSE or _has_any(data, first, last, _CODE_SYMBOLS)
    )
    if last - first > 2:
        is_marked = head in (_HASH, _BACKTICK) or head == end == _BAR
        found |= is_marked and (data[first + 1] == head or data[first + 1] == _SPACE)
        found |= end == _END_BRACE and (head == _BACKSLASH or data[last - 2] == _PERCENT)  # LaTeX, Jinja
        found |= end == _BRACE or (end == _SEMICOLON and data[last - 2] == _CLOSE and head < 0x80)
    return bool(found)


@kernel
def _has_columns(data: Bytes, start: int) -> bool:
    first, last, _ = _line(data, start)
    return last - first <= _WIDEST_TABLE and _has_pair(data, first, last, _SPACE, _SPACE)


@kernel
def _needs_gaps(data: Bytes, start: int, previous_start: int) -> bool:
    """Gaps align code around `=`, make an exam's blank after a bracket, and in two lines in a row make a table."""
    first, last, stop = _line(data, start)
    is_blank = _has_pair(data, first, last, _OPEN, _SPACE) or _has_pair(data, first, last, _WIDE_OPEN_END, _SPACE)
    is_table = _has_columns(data, start) and (
        (start > 0 and _has_columns(data, previous_start)) or _has_columns(data, stop + 1)
    )
    return is_blank or is_table or _has_any(data, first, last, (_EQUALS,))


@kernel
def _close_gaps(data: Bytes, first: int, last: int, out: Bytes, size: int) -> int:
    at = first
    while at < last:
        # After another script's letter, a no-break space may be half of a misread character. That waits for its repair.
        is_no_break = _is_no_break_space(data, at) and data[at - 1] < 0x80
        out[size] = _SPACE if is_no_break else data[at]
        size += out[size] != _SPACE or out[size - 1] != _SPACE
        at += 1 + is_no_break
    return size


@inline
def _copy(data: Bytes, start: int, stop: int, out: Bytes, size: int) -> int:
    for i in range(stop - start):
        out[np.uint64(size + i)] = data[np.uint64(start + i)]
    return size + stop - start


@kernel
def _tidy(data: Bytes, out: Bytes) -> int:
    has_gaps = _has_gap(data, 0, len(data))
    if len(data) == 0 or not (has_gaps or _has_loose_ends(data)):
        return _AS_IT_IS
    is_marked_up = _has_pair(data, 0, len(data), _CLOSE_SQUARE, _OPEN) or _has_pair(data, 0, len(data), _STAR, _STAR)
    size = start = breaks = previous_start = previous_end = 0
    while start < len(data):
        first, last, stop = _line(data, start)
        if first < last:
            is_hard_break = is_marked_up and stop - last == 2  # Markdown's two spaces at the end of a line
            if is_hard_break or _is_laid_out(data, start, first, last, previous_end):
                return _AS_IT_IS
            closes_gaps = has_gaps and _has_gap(data, first, last) and not _needs_gaps(data, start, previous_start)
            if size:
                out[size] = out[size + (breaks > 1)] = _NEWLINE
                size = _copy(data, start, first, out, size + min(breaks, 2))
            size = _close_gaps(data, first, last, out, size) if closes_gaps else _copy(data, first, last, out, size)
            breaks, previous_end = 0, int(data[last - 1])
        breaks += 1
        previous_start, start = start, stop + 1
    return size if size < len(data) else _AS_IT_IS
