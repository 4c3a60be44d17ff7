"""What a search of one shard finds, as scores for its documents, spans to cut, and evidence for the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contamination.stage import item_column
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, read_table, write_table
from corpusmill.text.buffers import Offsets
from corpusmill.text.indices import run_starts
from corpusmill.text.spans import Spans, span_texts

Scores = NDArray[np.float64]

PASSAGE_CHARACTERS = 2000


class Matches(NamedTuple):
    """Passage `i` is evidence that its document holds `items[i]`."""

    passages: Spans
    items: Offsets
    scores: Scores

    def take(self, which: NDArray[Any]) -> "Matches":
        return Matches(self.passages.take(which), self.items[which], self.scores[which])


def write_scores(job: Job[Any], out: Path, searched: Mask, found: Matches, columns: Mapping[str, Mask]) -> None:
    """Each column takes the chosen matches. A document's score is its best match's, or 0."""
    rows, starts, ends = found.passages
    items = read_table(job.path("items"), ["benchmark", "id"]).take(found.items)
    names = pc.binary_join_element_wise(items["benchmark"], items["id"], "/")
    scores, spans = {}, {"row": rows, "start": starts, "end": ends, "item": found.items}
    for column, chosen in columns.items():
        spans[column] = np.where(chosen, found.scores, 0)
        order = np.lexsort((found.items, -found.scores, rows))
        order = order[chosen[order]]
        best, values, match = order[run_starts(rows[order])], np.zeros(len(searched)), np.full(len(searched), -1)
        values[rows[best]], match[rows[best]] = found.scores[best], best
        scores[column] = pa.array(values, mask=~searched)
        scores[item_column(column)] = names.take(pa.array(match, mask=match < 0))
    write_table(out / "scores.parquet", scores)
    write_table(out / "spans.parquet", spans)


def write_evidence(out: Path, texts: pa.Array, found: Matches, score: str, **more: Any) -> None:
    """A row for each document and item, with the best passage, or the longest of equally good ones."""
    rows, starts, ends = found.passages
    order = np.lexsort((starts - ends, -found.scores, found.items, rows))
    best = order[run_starts(rows[order], found.items[order])]
    quoted = pc.utf8_slice_codeunits(span_texts(texts, found.passages.take(best)), 0, PASSAGE_CHARACTERS)
    columns = {"row": rows, "item": found.items, "start": starts, "end": ends, score: found.scores, **more}
    write_table(out / "matches.parquet", pa.table(columns).take(best).append_column("passage", quoted))
