"""Leads for new detectors: markup-like patterns and whole lines that recur, and that no detector finds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.tables import Mask
from corpusmill.gates.detectors import FORMS, NO_HIT, detect
from corpusmill.text.spans import lines, span_texts

_LEADS = 20
_MARKUP = re.compile(
    r"\[{1,4}[^\[\]\n]{1,40}\]{1,4}|\{{1,4}[^{}\n]{1,60}\}{1,4}"  # in brackets
    r"|<{1,4}[^\s<>\d=][^<>\n]{0,60}>{1,4}|【[^【】\n]{1,20}】"
    r"|([@%#_*=~^$|:+])\1{1,3}\w[^\n]{0,40}?\1{2,4}"  # between doubled signs
    r"|\\[a-zA-Z]\w{0,20}|&#?\w{2,10};|(?:%[0-9A-F]{2}){2,20}"  # escapes
    r"|(?<![\w/.-])[a-zA-Z]{3,20}(?:_\d+\b|=(?=\"))"  # numbered placeholders, and attributes
    r"|[@%#_*=~^$|<>\\][@%#_*=~^$|<>\\.,+-]{0,200}[@%#_*=~^$|<>\\]",  # runs of signs
    re.ASCII,
)
_DIGITS = re.compile(r"\d+")
_LONG_RUN = re.compile(r"(\W|_)\1{3,}")
_INSIDE = re.compile(r"(?<=[\W_])[^\W_].*[^\W_](?=[\W_])|(?<=\W)[^\W_](?=\W)")


@dataclass(frozen=True)
class Lead:
    text: str
    documents: int
    example: str = ""


def frequent_patterns(texts: pa.Array, patterns: dict[str, str]) -> list[Lead]:
    """Digits read as `0`. Patterns that are rare as they stand are pooled by their outline, as `[[…]]`."""
    first: dict[tuple[str, int], re.Match[str]] = {}
    for row, text in enumerate(texts.to_pylist()):
        for found in _MARKUP.finditer(text):
            shape = _LONG_RUN.sub(r"\1\1\1\1", _DIGITS.sub("0", found[0]))
            first.setdefault((shape, row), found)
    covered = _covered([_around(found, 2) for found in first.values()], patterns)
    contexts = {
        key: _around(found, 20) for (key, found), known in zip(first.items(), covered, strict=True) if not known
    }

    least, documents = _least_documents(texts), Counter(shape for shape, _ in contexts)
    pooled: dict[str, dict[int, str]] = defaultdict(dict)
    for (shape, row), context in contexts.items():
        pooled[shape if documents[shape] >= least else _INSIDE.sub("…", shape)].setdefault(row, context)
    leads = [Lead(shape, len(rows), next(iter(rows.values()))) for shape, rows in pooled.items() if len(rows) >= least]
    return sorted(leads, key=lambda lead: (-lead.documents, lead.text))[:_LEADS]


def repeated_lines(texts: pa.Array, patterns: dict[str, str]) -> list[Lead]:
    spans = lines(texts)
    table = pa.table({"line": span_texts(texts, spans), "row": spans.rows})
    table = table.filter(pc.greater(pc.binary_length(table["line"]), 3))
    counted = table.group_by("line").aggregate([("row", "count_distinct")]).rename_columns(["line", "documents"])
    counted = counted.filter(pc.field("documents") >= _least_documents(texts))
    counted = counted.sort_by([("documents", "descending"), ("line", "ascending")])
    counted = counted.filter(~_covered([f"\n{line}\n" for line in counted["line"].to_pylist()], patterns))
    return [Lead(row["line"], row["documents"]) for row in counted[:_LEADS].to_pylist()]


def _around(found: re.Match[str], characters: int) -> str:
    return found.string[max(found.start() - characters, 0) : found.end() + characters]


def _least_documents(texts: pa.Array) -> int:
    return max(3, len(texts) // 200)


def _covered(pieces: Sequence[str], patterns: dict[str, str]) -> Mask:
    """The detectors that judge a whole document, such as `too_short`, say nothing about a piece of one."""
    hits, _ = detect(pa.array(pieces, pa.large_string()), patterns)
    return np.asarray(np.any([hits[name] != NO_HIT for name in {form.detector for form in FORMS} | set(patterns)], 0))
