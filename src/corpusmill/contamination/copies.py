"""The first stage: how many of each item's n-grams each document holds, and where."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.contamination.batches import batches
from corpusmill.contamination.grams import Grams, find_grams
from corpusmill.contamination.index import Forms, Index
from corpusmill.contamination.matches import Matches, Scores, write_evidence, write_scores
from corpusmill.contamination.stage import COVERAGE
from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, in_languages, read_text, write_table
from corpusmill.text.buffers import Offsets, utf8
from corpusmill.text.indices import run_starts
from corpusmill.text.jit import kernel
from corpusmill.text.spans import Spans, sentences
from corpusmill.text.units import Hashed, Positions, located_units

_GAP_UNITS = 24  # Hits this near each other are one passage.
_REST_OF_SENTENCE_BYTES = 200
_STOPS = list(b".?!:\n")


class Copies(NamedTuple):
    """A row for each passage. All passages of one item in one document have the same three figures."""

    rows: Offsets
    starts: Offsets
    ends: Offsets
    items: Offsets
    coverage: Scores
    hits: Offsets
    """How many of the item's distinct n-grams the document has."""
    document_share: Scores
    """The share of the document's units that are the item's."""


def find_copies(job: Job[tuple[str, ...] | None], out: Path) -> dict[str, int]:
    texts = read_text(job)
    searched = in_languages(job, texts, job.settings)
    copies, postings = search(Index.load(job.inputs["index"]), texts, searched)
    found = Matches(_whole_sentences(texts, Spans(*copies[:3])), copies.items, copies.coverage)
    write_scores(job, out, searched, found, {COVERAGE: np.ones(len(found.items), np.bool_)})
    write_evidence(out, texts, found, "coverage", hits=copies.hits, document_share=copies.document_share)
    write_table(out / "grams.parquet", {"posting": postings})
    return all_passed_on(int(searched.sum()))


def search(index: Index, texts: pa.Array, wanted: Mask) -> tuple[Copies, Offsets]:
    """What the wanted texts hold, and the distinct postings that any of them hit."""
    parts, hit = [], np.zeros(len(index.forms.posted_forms), np.bool_)
    for rows, batch in batches(texts, wanted):
        copies, postings = _search_batch(index, batch)
        parts.append(copies._replace(rows=rows[copies.rows]))
        hit[postings] = True
    return Copies(*map(np.concatenate, zip(*parts, strict=True))), np.flatnonzero(hit)


def _search_batch(index: Index, texts: pa.Array) -> tuple[Copies, Offsets]:
    hashed, starts, ends = located_units(texts)
    places, grams = find_grams(index.grams, hashed)
    hits, postings = index.postings_of(grams)
    places, lengths = places[hits], index.grams.lengths[grams[hits]].astype(np.int64)
    rows = np.searchsorted(hashed.offsets, places, "right") - 1
    forms = index.forms.posted_forms[postings].astype(np.int64)
    inside = _inside_sentence(texts, hashed, starts, ends, rows, places, places + lengths)
    order = np.flatnonzero(~(inside & index.forms.is_short[forms]))
    order = order[np.lexsort((places[order], index.forms.items[forms[order]], rows[order]))]
    rows, forms, places, lengths, postings = (column[order] for column in (rows, forms, places, lengths, postings))
    items = index.forms.items[forms]
    pairs = np.cumsum(run_starts(rows, items)) - 1
    coverage, counts = _best_forms(index.forms, pairs, forms, postings)
    first_hits, firsts, stops, covered = _passages(
        index.grams, index.forms, hashed, rows, pairs, places, lengths, postings
    ).T
    rows, pair = rows[first_hits], pairs[first_hits]
    shares = np.bincount(pair, covered)[pair] / np.diff(hashed.offsets)[rows]
    bounds = starts[firsts].astype(np.int64), ends[stops - 1].astype(np.int64)
    return Copies(rows, *bounds, items[first_hits], coverage[pair], counts[pair], shares), postings


def _inside_sentence(
    texts: pa.Array, hashed: Hashed, starts: Positions, ends: Positions, rows: Offsets, places: Offsets, stops: Offsets
) -> Mask:
    """Whether a sentence runs on into each hit, or on from it."""
    data, offsets = utf8(texts)

    def runs_on(unit: Offsets) -> Mask:
        is_inner = (unit > hashed.offsets[rows]) & (unit < hashed.offsets[rows + 1])
        unit = np.where(is_inner, unit, places)
        at, gap = offsets[rows] + starts[unit], starts[unit] - ends[unit - 1]
        after_stop = np.isin(data[at[:, None] - np.minimum(gap[:, None], [1, 2, 3]).clip(0)], _STOPS).any(axis=1)
        is_lower_case = (data[at] >= ord("a")) & (data[at] <= ord("z"))
        return np.asarray(is_inner & ((gap == 0) | (is_lower_case & ~after_stop)))

    return runs_on(places) | runs_on(stops)


def _best_forms(known: Forms, pairs: Offsets, forms: Offsets, postings: Offsets) -> tuple[Scores, Offsets]:
    """The coverage and the distinct hits of the best-covered form, for each pair of a document and an item."""
    order = np.lexsort((postings, forms, pairs))
    distinct = order[run_starts(pairs[order], postings[order])]
    is_first = run_starts(pairs[distinct], forms[distinct])
    counts, first = np.bincount(np.cumsum(is_first) - 1), distinct[is_first]
    coverage = counts / known.sizes[forms[first]]
    order = np.lexsort((-counts, -coverage, pairs[first]))
    best = order[run_starts(pairs[first][order])]
    return coverage[best], counts[best]


@kernel
def _passages(
    grams: Grams,
    forms: Forms,
    texts: Hashed,
    rows: Offsets,
    pairs: Offsets,
    places: Offsets,
    lengths: Offsets,
    postings: Offsets,
) -> Offsets:
    """Each passage's first hit, its first unit, the unit after it, and how many of its units match."""
    out, count, units, known = np.empty((len(pairs), 4), np.int64), 0, texts.hashes, grams.units
    for i in range(len(pairs)):
        follows = i > 0 and pairs[i] == pairs[i - 1]
        reach = out[count - 1, 2] if follows else texts.offsets[rows[i]]
        first, stop = places[i], places[i] + lengths[i]
        if stop <= reach:
            continue
        # Stock phrases and quotations give no hits, so a match is followed through them.
        form, shift = forms.posted_forms[postings[i]], forms.posted_places[postings[i]] - first
        lowest = max(reach, forms.offsets[form] - shift)
        highest = min(texts.offsets[rows[i] + 1], forms.offsets[form + 1] - shift)
        while first > lowest and units[first - 1] == known[first - 1 + shift]:
            first -= 1
        while stop < highest and units[stop] == known[stop + shift]:
            stop += 1
        if not follows or first - reach > _GAP_UNITS:
            out[count] = i, first, stop, 0
            count += 1
        out[count - 1, 2] = stop
        out[count - 1, 3] += stop - max(first, reach)
    return out[:count]


def _whole_sentences(texts: pa.Array, spans: Spans) -> Spans:
    """So that a cut leaves no stump of a sentence, and evidence can be read."""
    held, rows = np.unique(spans.rows, return_inverse=True)
    texts = texts.take(held)
    around, offsets = sentences(texts), utf8(texts).offsets
    openings = offsets[around.rows] + around.starts
    starts = around.starts[np.searchsorted(openings, offsets[rows] + spans.starts, "right") - 1]
    ends = around.ends[np.searchsorted(openings, offsets[rows] + spans.ends) - 1]
    return Spans(
        spans.rows,
        np.where(spans.starts - starts <= _REST_OF_SENTENCE_BYTES, starts, spans.starts),
        np.where(ends - spans.ends <= _REST_OF_SENTENCE_BYTES, ends, spans.ends),
    )
