"""C4's line rules: which lines to cut out of a document."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.tables import Mask, as_mask
from corpusmill.filters.heuristics.limits import LineRule
from corpusmill.filters.heuristics.line_counts import CLOSERS, STOPS
from corpusmill.text.spans import Spans, lines, span_texts

_NOTICE_BYTES = 400  # A longer line that mentions cookies is likelier to be prose about them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"


@dataclass(frozen=True)
class _Test:
    """A line is cut if its size is in range, it has `pattern` and it does not have `unless`. Patterns are RE2's."""

    pattern: str | None = None
    unless: str | None = None
    min_bytes: int = 0
    max_bytes: float = np.inf


_TESTS: dict[LineRule, _Test] = {
    "long_word": _Test("[!-~]{1000}[!-~]", min_bytes=1001),
    # C4 cuts every line that names JavaScript, which would gut any text about programming.
    "javascript": _Test(
        r"(?i)\b(enabl(e|ing)|activate|turn on|allow|requires?|without) javascript\b"
        r"|\bjavascript (\w+ ){0,4}(enabled|disabled|required|turned (on|off))\b"
        r"|\bnot support javascript|(启用|开启|啟用|開啟|禁用|停用|不支持|不支援)了? ?javascript",
        max_bytes=_NOTICE_BYTES,
    ),
    "policy": _Test(
        r"(?i)\b(terms of use|(privacy|cookie) policy|(uses?|use of) cookies)\b"
        r"|隐私权?政策|隱私權?政策|使用 ?cookie",
        max_bytes=_NOTICE_BYTES,
    ),
    "few_words": _Test(unless=rf"\S\s+\S+\s+\S|({_UNSPACED}.*){{5}}"),
    "no_end_punctuation": _Test(unless=rf"(^|[^.])([{STOPS}][{CLOSERS}]*|[\"'”’」』\p{{Thai}}\p{{Lao}}])(\[\d+\])*$"),
}


def lines_to_cut(texts: pa.Array, subject: Mapping[LineRule, Mask]) -> tuple[Spans, dict[str, Mask]]:
    """The lines, and for each rule those that it was the first to cut. `subject` has the texts that it applies to."""
    spans = lines(texts)
    sizes = spans.ends - spans.starts
    doomed, by_rule = np.zeros(len(sizes), np.bool_), {}
    for rule, rows in subject.items():
        test = _TESTS[rule]
        found = rows[spans.rows] & ~doomed & (sizes >= test.min_bytes) & (sizes <= test.max_bytes)
        matches = pc.match_substring_regex(span_texts(texts, spans.take(found)), test.pattern or test.unless)
        found[found] = as_mask(matches if test.pattern else pc.invert(matches))
        doomed |= found
        by_rule[rule] = found
    return spans.take(doomed), {rule: found[doomed] for rule, found in by_rule.items()}
