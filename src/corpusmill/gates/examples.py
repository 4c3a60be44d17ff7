"""A few hits of each detector, with the text around them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.tables import read_table, scatter
from corpusmill.gates.verdict import EXAMPLES, Example
from corpusmill.text.display import visible
from corpusmill.text.pii import mask_text

_HERE = b"\xff"  # No UTF-8 text has this byte.
_SHOWN_BEFORE, _SHOWN_AFTER = 16, 40  # characters
# Far more bytes are kept than are shown, because masking would not recognise an address that is cut in half.
_KEPT_BEFORE, _KEPT_AFTER = 256, 512


def contexts(texts: pa.Array, places: NDArray[np.int64]) -> pa.Array:
    """The bytes around each text's hit, and null where it has none. With them, examples need no text."""
    hit, found = places >= 0, []
    for row, at in zip(np.flatnonzero(hit).tolist(), places[hit].tolist(), strict=True):
        text = memoryview(texts[row].as_buffer())
        found.append(_HERE.join((text[max(at - _KEPT_BEFORE, 0) : at], text[at : at + _KEPT_AFTER])))
    return scatter(pa.array(found, pa.binary()), hit)


def snippet(context: bytes, *, masked: bool) -> str:
    left, _, right = context.partition(_HERE)
    before, whole = left.decode(errors="ignore"), (left + right).decode(errors="ignore")
    if masked:
        before, whole = mask_text(before), mask_text(whole)
    start, end = max(len(before) - _SHOWN_BEFORE, 0), len(before) + _SHOWN_AFTER
    return visible(f"{'…' if start else ''}{whole[start:end]}{'…' if end < len(whole) else ''}")


def choose_examples(paths: Sequence[Path], *, masked: bool) -> dict[str, dict[str, list[Example]]]:
    """By view and detector: the first hit of each file, before the second of any."""
    chosen: dict[tuple[str, str], list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    turns: Counter[tuple[str, ...]] = Counter()
    for path in paths:
        for hit in read_table(path).to_pylist():
            key = hit["view"], hit["detector"]
            of_file = (*key, hit["source"], hit["file"])
            chosen[key] = sorted([*chosen[key], (turns[of_file], hit)], key=lambda pair: pair[0])[:EXAMPLES]
            turns[of_file] += 1
    examples: dict[str, dict[str, list[Example]]] = defaultdict(dict)
    for (view, detector), hits in sorted(chosen.items()):
        examples[view][detector] = [Example(**hit, snippet=snippet(hit["context"], masked=masked)) for _, hit in hits]
    return examples
