"""Passages that are so like a probe in their words that they are worth embedding."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contamination.gatherings import find_gatherings, reach
from corpusmill.contamination.probes import Probes
from corpusmill.contamination.sentences import split_sentences
from corpusmill.contamination.vocabulary import Vocabulary
from corpusmill.contract.tables import Mask, as_mask
from corpusmill.text.buffers import Offsets
from corpusmill.text.indices import run_starts
from corpusmill.text.jit import kernel
from corpusmill.text.spans import Spans, span_texts

Floats = NDArray[np.float64]

_COST_OF_LENGTH = 0.15  # A sentence joins a passage if more than this share of its weight is the probe's.
_LEAST_OVERLAP = 0.25
_LEAST_SHARED = 19  # more than a two-word topic weighs
_ASKS = r"[?？]|[:：]\s*(?:$|\n)|(?:^|[.,\n]\s*)(?i:calculate|compute|determine|work out|solve|find the)\b"
_SHORT_PROBE, _LONG_PROBE = 30, 50
# Tuned on half of the published rephrasings, against chance passages of real text.
_LIKENESS_POWER = 1.5
_QUESTION_FACTOR = 7
_NUMBER_FACTOR = 1.4
_MOST_NUMBERS = 4
_LEAST_STRENGTH = 15
_LEAST_STRENGTH_UNSPACED = 37  # Each character of a word counts as a term, so chance matches weigh more.


class Candidates(NamedTuple):
    rows: Offsets
    starts: Offsets
    ends: Offsets
    probes: Offsets


def find_candidates(
    texts: pa.Array, vocabulary: Vocabulary, probes: Probes, hints: Spans, hinted_probes: Offsets
) -> Candidates:
    """The strong passages around gatherings of keys, and the best one around each hint however weak it is."""
    parts, weights = split_sentences(texts), vocabulary.weights
    terms, bounds = vocabulary.terms_of(parts.units), parts.bounds
    gathered = find_gatherings(terms, bounds, parts.rows, weights, probes)
    chosen = np.append(gathered[:, 0], hinted_probes)
    anchors = np.append(gathered[:, 1], parts.holding(hints.rows, (hints.starts + hints.ends) // 2))
    is_hinted = np.arange(len(chosen)) >= len(gathered)
    firsts, lasts, shared, overlap = _best_passages(terms, bounds, parts.rows, weights, probes, chosen, anchors)

    lengths = np.diff(probes.offsets)[chosen]
    is_long_enough = 2 * (bounds[lasts + 1] - bounds[firsts]) >= lengths
    near = np.flatnonzero(is_hinted | (is_long_enough & (overlap >= _LEAST_OVERLAP) & (shared >= _LEAST_SHARED)))
    near = near[np.lexsort((~is_hinted[near], lasts[near], firsts[near], chosen[near]))]
    near = near[run_starts(chosen[near], firsts[near], lasts[near])]  # Each sentence of a passage leads to it.
    chosen, firsts, lasts, is_hinted = chosen[near], firsts[near], lasts[near], is_hinted[near]
    passages = parts.passages(firsts, lasts)
    compared = _compare(terms, bounds[firsts], bounds[lasts + 1], vocabulary.is_number, probes, chosen)
    in_order, numbers, missing, extra = compared.T
    asks = as_mask(pc.match_substring_regex(span_texts(texts, passages), _ASKS))
    strength = shared[near] * (overlap[near] * in_order) ** _LIKENESS_POWER
    strength *= _QUESTION_FACTOR**asks * _NUMBER_FACTOR ** np.minimum(numbers, _MOST_NUMBERS)
    # An embedding hardly sees figures, and the same story with other figures is another problem.
    swapped = (missing > 0) & (extra > 0) & ((2 * numbers < missing + extra) | (lengths[near] < _SHORT_PROBE))

    least = np.where(probes.is_unspaced[chosen], _LEAST_STRENGTH_UNSPACED, _LEAST_STRENGTH)
    least = least * np.maximum(lengths[near] / _LONG_PROBE, 1)  # Long texts share more by chance, and cost the most.
    strong = np.flatnonzero(is_hinted | ((strength >= least) & ~swapped))
    strong = strong[np.lexsort((firsts[strong], -strength[strong], chosen[strong]))]
    best = strong[_first_to_claim(chosen[strong], firsts[strong], lasts[strong], len(bounds))]
    return Candidates(*passages.take(best), chosen[best])


@kernel
def _best_passages(
    terms: Offsets, bounds: Offsets, rows: Offsets, weights: Floats, probes: Probes, chosen: Offsets, anchors: Offsets
) -> tuple[Offsets, Offsets, Floats, Floats]:
    """The first and last sentence of the best passage around each anchor, the weight that it shares with its probe,
    and that weight over the geometric mean of theirs."""
    firsts, lasts, shares, overlaps = anchors.copy(), anchors.copy(), np.zeros(len(chosen)), np.zeros(len(chosen))
    in_probe, in_passage, attempt = np.full(len(weights), -1), np.full(len(weights), -1), 0
    unknown = len(weights) - 1
    for i in range(len(chosen)):
        probe, anchor = chosen[i], anchors[i]
        for at in range(probes.offsets[probe], probes.offsets[probe + 1]):
            in_probe[probes.probe_terms[at]] = i
        most = max(reach(probes.offsets[probe + 1] - probes.offsets[probe]), bounds[anchor + 1] - bounds[anchor])
        first, best = anchor, -np.inf
        while first >= 0 and rows[first] == rows[anchor] and bounds[anchor + 1] - bounds[first] <= most:
            last, shared, total, attempt = first, 0.0, 0.0, attempt + 1
            while last < len(rows) and rows[last] == rows[anchor] and bounds[last + 1] - bounds[first] <= most:
                for place in range(bounds[last], bounds[last + 1]):
                    term = terms[place]
                    weight = weights[term] * ((in_passage[term] != attempt) | (term == unknown))
                    in_passage[term] = attempt
                    total += weight
                    shared += weight * (in_probe[term] == i)
                if last >= anchor and shared - _COST_OF_LENGTH * total > best:
                    best, firsts[i], lasts[i] = shared - _COST_OF_LENGTH * total, first, last
                    shares[i], overlaps[i] = shared, shared / np.sqrt(total * probes.total_weights[probe])
                last += 1
            first -= 1
    return firsts, lasts, shares, overlaps


@kernel
def _compare(
    terms: Offsets, starts: Offsets, stops: Offsets, is_number: Mask, probes: Probes, chosen: Offsets
) -> Floats:
    """For each passage and its probe: the share of their terms that come in the same order, and how many distinct
    numbers both have, the probe alone has, and the passage alone has."""
    out, sides = np.zeros((len(chosen), 4)), np.zeros(len(is_number), np.int64)
    for i in range(len(chosen)):
        probe = probes.probe_terms[probes.offsets[chosen[i]] : probes.offsets[chosen[i] + 1]]
        passage = terms[starts[i] : stops[i]]
        common = np.zeros(len(passage) + 1, np.int64)  # a row of the table for the longest common subsequence
        for term in probe:
            diagonal = 0
            for j in range(len(passage)):
                above = common[j + 1]
                common[j + 1] = max(above, common[j], diagonal + (term == passage[j]))
                diagonal = above
            sides[term] = 1
        out[i, 0] = common[-1] / np.sqrt(len(probe) * len(passage))
        for term in passage:
            sides[term] |= 2
        for side in (probe, passage):
            for term in side:
                if is_number[term] and sides[term]:
                    out[i, 1 + sides[term] % 3] += 1
                sides[term] = 0
    return out


@kernel
def _first_to_claim(chosen: Offsets, firsts: Offsets, lasts: Offsets, sentences: int) -> Mask:
    """Which passages share no sentence with an earlier one of the same probe. They come sorted by probe."""
    claimed, kept = np.full(sentences, -1), np.ones(len(chosen), np.bool_)
    for i in range(len(chosen)):
        for sentence in range(firsts[i], lasts[i] + 1):
            kept[i] &= claimed[sentence] != chosen[i]
        for sentence in range(firsts[i], lasts[i] + 1 if kept[i] else 0):
            claimed[sentence] = chosen[i]
    return kept
