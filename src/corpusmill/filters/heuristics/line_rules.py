"""C4's line rules: which lines to cut out of a document."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.tables import Mask, as_mask
from corpusmill.filters.heuristics.limits import LineRule
from corpusmill.filters.heuristics.line_counts import CLOSERS, STOPS
from corpusmill.text.buffers import Bytes, Offsets, utf8
from corpusmill.text.indices import running_offsets
from corpusmill.text.jit import kernel
from corpusmill.text.spans import Spans, lines, span_texts

_BLOCK = 256
_LONGEST_WORD = 1000
_NOTICE_BYTES = 500
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_POLICY = r"(terms of use|(privacy|cookie) policy|use of cookies)\b"
_CHINESE_POLICY = "(隐私权?|隱私權?)政策"


def lines_to_cut(texts: pa.Array, subject: Mapping[LineRule, Mask]) -> tuple[Spans, dict[str, Mask]]:
    """The lines, and for each rule those that it was the first to cut. `subject` has the texts that it applies to."""
    spans = lines(texts)
    doomed = np.zeros(len(spans.rows), np.bool_)
    by_rule: dict[str, Mask] = {}
    for rule, rows in subject.items():
        by_rule[rule] = _RULES[rule](texts, spans) & rows[spans.rows] & ~doomed
        doomed |= by_rule[rule]
    return spans.take(doomed), {rule: found[doomed] for rule, found in by_rule.items()}


def _long_word(texts: pa.Array, spans: Spans) -> Mask:
    data, offsets = utf8(texts)
    found = np.zeros(len(spans.rows), np.bool_)
    _find_long_words(data, offsets[spans.rows] + spans.starts, offsets[spans.rows] + spans.ends, found)
    return found


def _notice(pattern: str, texts: pa.Array, spans: Spans, *, clues: tuple[str, ...]) -> Mask:
    """Every match holds one of the clues, whose first four bytes are far quicker to find than the pattern."""
    found = (spans.ends - spans.starts <= _NOTICE_BYTES) & _near_clues(texts, spans, clues)
    found[found] = ~_lacks(pattern, texts, spans.take(found))
    return found


def _lacks(pattern: str, texts: pa.Array, spans: Spans) -> Mask:
    return ~as_mask(pc.match_substring_regex(span_texts(texts, spans), pattern))


# C4 cuts every line that names JavaScript or a privacy policy, which guts any text about them. These cut the notices.
_RULES: dict[LineRule, Callable[[pa.Array, Spans], Mask]] = {
    "long_word": _long_word,
    "javascript": partial(
        _notice,
        r"(?i)\b(enable|activate|turn on|not support|(site|page|app|form|feature) requires) javascript\b"
        r"|\bjavascript ((is|must|needs|seems|appears) (\w+ ){0,3})?(enabled|disabled|required|turned (on|off))\b"
        r"|(启用|开启|啟用|開啟|禁用|停用|不支持|不支援)了? ?javascript",
        clues=("javascript",),
    ),
    "policy": partial(
        _notice,
        rf"(?i)^\W*(\w+\W+)?{_POLICY}(\W+\w+){{0,3}}\W*$"
        rf"|(\b(you agree|i agree|accept(ed)?|see our|read our)\b|[©|·]).*\b{_POLICY}"
        r"|\b(we|(web)?site) (also |may )?uses? cookies\b"
        rf"|^.{{0,4}}{_CHINESE_POLICY}.{{0,6}}$|(即表示|已阅读|已閱讀|[©|]).*{_CHINESE_POLICY}"
        r"|(我们|我們|网站|網站)使用 ?cookie",
        clues=("terms of use", "vacy policy", "okie", "政策"),
    ),
    "few_words": partial(_lacks, rf"\S\s+\S+\s+\S|({_UNSPACED}.*){{5}}"),
    "no_end_punctuation": partial(
        _lacks, rf"(^|[^.])([{STOPS}][{CLOSERS}]*|[\"'”’」』\p{{Thai}}\p{{Lao}}])(\[\d+\])*$"
    ),
}


def _near_clues(texts: pa.Array, spans: Spans, clues: tuple[str, ...]) -> Mask:
    """The lines that touch a block of bytes in which a clue starts."""
    data, offsets = utf8(texts)
    marked = np.zeros(len(data) // _BLOCK + 1, np.bool_)
    _mark_blocks(data, np.array([[byte | 0x20 for byte in clue.encode()[:4]] for clue in clues], np.uint8), marked)
    before = running_offsets(marked)
    first, last = ((offsets[spans.rows] + edge) // _BLOCK for edge in (spans.starts, spans.ends))
    return np.asarray(before[last + 1] > before[first])


@kernel
def _mark_blocks(data: Bytes, clues: Bytes, marked: Mask) -> None:
    lower = np.uint8(0x20)
    for block in range(len(marked)):
        piece = data[block * _BLOCK : (block + 1) * _BLOCK + 3]
        for clue in range(len(clues)):
            a, b, c, d = clues[clue, 0], clues[clue, 1], clues[clue, 2], clues[clue, 3]
            found = False
            for i in range(len(piece) - 3):  # With no branch in it, this loop compares 32 bytes at a time.
                head = (piece[i] | lower == a) & (piece[i + 1] | lower == b)
                found |= head & (piece[i + 2] | lower == c) & (piece[i + 3] | lower == d)
            marked[block] |= found


@kernel
def _find_long_words(data: Bytes, starts: Offsets, ends: Offsets, found: Mask) -> None:
    """Only ASCII counts, since Chinese has no spaces. A window is read from its end, so most of it is skipped."""
    for line in range(len(starts)):
        start = starts[line]
        while start + _LONGEST_WORD < ends[line] and not found[line]:
            at = start + _LONGEST_WORD
            while at >= start and 0x20 < data[at] < 0x7F:
                at -= 1
            found[line], start = at < start, at + 1
