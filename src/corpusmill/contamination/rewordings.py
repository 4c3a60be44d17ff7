"""The second stage: the cosine between each candidate passage and its item."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contamination.batches import batches
from corpusmill.contamination.candidates import Candidates, find_candidates
from corpusmill.contamination.embedding import as_scores, embedder
from corpusmill.contamination.matches import Matches, write_evidence, write_scores
from corpusmill.contamination.probes import Probes, load_words
from corpusmill.contamination.stage import COVERAGE, Searching, cosine_column
from corpusmill.contamination.vocabulary import Vocabulary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask, in_languages, read_table, read_text
from corpusmill.text.indices import ranges
from corpusmill.text.spans import Spans, span_texts

_PAIRS_AT_ONCE = 4096


def find_rewordings(job: Job[Searching], out: Path) -> dict[str, int]:
    texts = read_text(job)
    searched = in_languages(job, texts, job.settings.languages)
    vocabulary, probes = load_words(job.inputs["words"])
    rows, starts, ends, items, coverage = map(
        np.asarray, read_table(job.path("copies"), ["row", "start", "end", "item", COVERAGE]).columns
    )
    copies = Matches(Spans(rows, starts, ends), items, coverage)
    grey = copies.take((coverage >= job.settings.grey_zone_from) & (coverage < 1))
    candidates = _candidates(texts, searched, vocabulary, probes, grey)
    found = Matches(Spans(*candidates[:3]), probes.items[candidates.probes], np.zeros(len(candidates.probes)))
    # No threshold can clear a whole copy, so a corpus that holds a whole benchmark need not be slower.
    open_cases = ~_overlaps(found, copies.take(coverage == 1))
    found = found.take(open_cases)
    compared = read_table(job.path("probes"), ["language", "text"]).take(candidates.probes[open_cases])
    passages, columns = span_texts(texts, found.passages), {}
    for language in job.settings.models:
        columns[cosine_column(language)] = as_mask(pc.equal(compared["language"], language))
        pairs = np.flatnonzero(columns[cosine_column(language)])
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            chunk = pairs[start : start + _PAIRS_AT_ONCE]
            both = [*passages.take(chunk).to_pylist(), *compared["text"].take(chunk).to_pylist()]
            left, right = np.split(embedder(job, language).embed(both), 2)
            found.scores[chunk] = as_scores(np.sum(left * right, axis=1))
    write_scores(job, out, searched, found, columns)
    write_evidence(out, texts, found, "cosine", model=compared["language"])
    return {"passages_embedded": len(passages)}


def _candidates(texts: pa.Array, searched: Mask, vocabulary: Vocabulary, probes: Probes, grey: Matches) -> Candidates:
    first, stop = (np.searchsorted(probes.items, grey.items, side) for side in ("left", "right"))
    hinting, hinted = ranges(first, stop - first)
    hints, parts = grey.passages.take(hinting), []
    for rows, batch in batches(texts, searched):
        here = np.isin(hints.rows, rows)
        local = hints.take(here)._replace(rows=np.searchsorted(rows, hints.rows[here]))
        found = find_candidates(batch, vocabulary, probes, local, hinted[here])
        parts.append(found._replace(rows=rows[found.rows]))
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def _overlaps(found: Matches, copies: Matches) -> Mask:
    """Whether each passage overlaps a copy of its own item. The copies are sorted by row, item and start."""
    pairs, own = (one.passages.rows << 32 | one.items for one in (copies, found))
    first, first_of_own = np.searchsorted(pairs, pairs), np.searchsorted(pairs, own)
    begun = np.searchsorted(first << 32 | copies.passages.starts, first_of_own << 32 | found.passages.ends)
    ended = np.searchsorted(first << 32 | copies.passages.ends, first_of_own << 32 | found.passages.starts, "right")
    return np.isin(own, pairs) & (begun > ended)
