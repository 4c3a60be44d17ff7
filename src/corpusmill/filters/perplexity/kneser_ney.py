"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), with the conventions and pruning of KenLM's `lmplz`.

The positions in the text are kept grouped by the n-gram that starts there. Splitting each group by the next word
gives the next order in linear time, with no sorting or hashing, and only two orders are in memory at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.text.jit import kernel

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]

UNKNOWN, START, END = range(3)
_SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
"""For text too small or too repetitive to estimate them from. They are `lmplz --discount_fallback`'s."""
_NEVER = -99.0  # ARPA's stand-in for the logarithm of zero


class Grams(NamedTuple):
    """The n-grams of one order, a row of word numbers each. Logarithms are to base 10."""

    words: Ints
    log_probabilities: Floats
    log_backoffs: Floats
    discounts: tuple[float, ...]

    def with_unigram(self, word: int, log_probability: float = _NEVER) -> "Grams":
        return self._replace(
            words=np.append(self.words, np.array([[word]], np.int32), axis=0),
            log_probabilities=np.append(self.log_probabilities, np.float32(log_probability)),
            log_backoffs=np.append(self.log_backoffs, np.float32(0)),
        )


class _Counted(NamedTuple):
    """Every distinct n-gram of one order. Those that extend context `i` are `bounds[i]:bounds[i + 1]`."""

    starts: Ints
    """One position in the text where it starts."""
    counts: Ints
    suffixes: Ints
    """Its number in the order below, once its first word is taken off."""
    bounds: Ints


def number_words(batches: Iterable[pa.Array]) -> tuple[pa.Array, Ints]:
    """The vocabulary of some sentences whose words are joined by spaces, and their text as numbers in it."""
    start, end, space = (pa.scalar(text, pa.large_string()) for text in (*_SPECIAL_WORDS[START:], " "))
    encoded = [pa.array(_SPECIAL_WORDS, pa.large_string()).dictionary_encode()]
    for sentences in batches:
        marked = pc.binary_join_element_wise(start, sentences, end, space)
        encoded.append(pc.ascii_split_whitespace(marked).flatten().dictionary_encode())
    chunks = pa.chunked_array(encoded).unify_dictionaries().chunks
    return chunks[0].dictionary, np.concatenate([chunk.indices for chunk in chunks])[len(_SPECIAL_WORDS) :]


def estimate(text: Ints, order: int, prune: Sequence[int]) -> Iterator[Grams]:
    """Each order from 1 up. N-grams seen at most `prune[n - 1]` times are left out; the last figure carries on."""
    below: Grams | None = None
    kept_below = np.ones(1, np.bool_)
    probabilities = np.empty(1, np.float32)
    orders = _count(text, order)
    counted, n = next(orders, None), 1
    while counted is not None:
        above = next(orders, None)
        counts = _adjusted_counts(text, n, counted, above)
        discounts = _discounts(counts)
        kept = counted.counts > prune[min(n, len(prune)) - 1]
        if n == 1:
            probabilities[0] = 1 / len(counts)  # uniform over these words, with <unk> in the place of <s>
        lower = probabilities
        probabilities, backoffs = _interpolate(
            counts, kept, counted.bounds, np.array((0, *discounts)), lower, counted.suffixes
        )
        if below is None:
            unknown = float(np.log10(backoffs[0] * lower[0]))
        else:
            below.log_backoffs[: kept_below.sum()] = np.log10(backoffs[kept_below])  # <unk> comes last, and has none.
            yield below
        words = text[np.add.outer(counted.starts[kept], np.arange(n, dtype=np.int32))]
        below = Grams(words, np.log10(np.minimum(probabilities[kept], 1)), np.zeros(len(words), np.float32), discounts)
        if n == 1:
            below.log_probabilities[words[:, 0] == START] = _NEVER
            below = below.with_unigram(UNKNOWN, unknown)
        counted, kept_below, n = above, kept, n + 1
    if below is not None:
        yield below


def _count(text: Ints, order: int) -> Iterator[_Counted]:
    positions, counts = np.arange(len(text), dtype=np.int32), np.array([len(text)], np.int32)
    gram_at = np.zeros(len(text) + 1, np.int32)
    for depth in range(order):
        positions, counts, bounds = _split_groups(text, int(text.max()) + 1, depth, positions, counts)
        starts, suffixes = _renumber(positions, counts, gram_at)
        yield _Counted(starts, counts, suffixes, bounds)


def _adjusted_counts(text: Ints, n: int, counted: _Counted, above: _Counted | None) -> Ints:
    """Below the top order, an n-gram counts once for each word that it follows. Nothing comes before <s>."""
    if above is None:
        return counted.counts
    counts = np.where((text[counted.starts] == START) & (n > 1), counted.counts, np.int32(0))
    np.add.at(counts, above.suffixes, np.int32(1))
    return counts


def _discounts(counts: Ints) -> tuple[float, ...]:
    """What to take from an n-gram that counts once, twice, or more."""
    seen = {times: int(np.count_nonzero(counts == times)) for times in (1, 2, 3, 4)}
    if not (seen[1] and seen[2] and seen[3]):
        return FALLBACK_DISCOUNTS
    scale = seen[1] / (seen[1] + 2 * seen[2])
    discounts = tuple(times - (times + 1) * scale * seen[times + 1] / seen[times] for times in (1, 2, 3))
    return discounts if min(discounts) > 1e-6 else FALLBACK_DISCOUNTS


@kernel
def _split_groups(text: Ints, vocabulary: int, depth: int, positions: Ints, sizes: Ints) -> tuple[Ints, Ints, Ints]:
    """Split each group of positions by the word `depth` further on. Returns positions, sizes and bounds."""
    moved, new_sizes = np.empty(len(positions), np.int32), np.empty(len(positions), np.int32)
    bounds = np.zeros(len(sizes) + 1, np.int32)
    cursors, followers = np.zeros(vocabulary, np.int32), np.empty(vocabulary, np.int32)
    stop = written = groups = 0
    for group in range(len(sizes)):
        first, stop = stop, stop + sizes[group]
        if depth == 0 or text[positions[first] + depth - 1] != END:
            distinct = 0
            for i in range(first, stop):
                word = text[positions[i] + depth]
                followers[distinct] = word
                distinct += cursors[word] == 0
                cursors[word] += 1
            for i in range(distinct):
                size = new_sizes[groups + i] = cursors[followers[i]]
                cursors[followers[i]] = written
                written += size
            for i in range(first, stop):
                word = text[positions[i] + depth]
                moved[cursors[word]] = positions[i]
                cursors[word] += 1
            for i in range(distinct):
                cursors[followers[i]] = 0
            groups += distinct
        bounds[group + 1] = groups
    return moved[:written], new_sizes[:groups], bounds


@kernel
def _renumber(positions: Ints, sizes: Ints, gram_at: Ints) -> tuple[Ints, Ints]:
    """Each group's first position and suffix. `gram_at` goes from the numbers of the order below to these."""
    starts, suffixes = np.empty(len(sizes), np.int32), np.empty(len(sizes), np.int32)
    at = 0
    for group in range(len(sizes)):
        starts[group], suffixes[group] = positions[at], gram_at[positions[at] + 1]
        at += sizes[group]
    at = 0
    for group in range(len(sizes)):
        for i in range(at, at + sizes[group]):
            gram_at[positions[i]] = group
        at += sizes[group]
    return starts, suffixes


@kernel
def _interpolate(
    counts: Ints, kept: NDArray[np.bool_], bounds: Ints, discounts: NDArray[np.float64], lower: Floats, suffixes: Ints
) -> tuple[Floats, Floats]:
    """Each n-gram's probability, and the share that each context leaves to the order below."""
    probabilities, backoffs = np.empty(len(counts), np.float32), np.empty(len(bounds) - 1, np.float32)
    for context in range(len(backoffs)):
        total = spare = 0.0
        for i in range(bounds[context], bounds[context + 1]):
            total += counts[i]
            spare += discounts[min(counts[i], 3)] if kept[i] else counts[i]
        backoffs[context] = spare / total if total else 1.0
        for i in range(bounds[context], bounds[context + 1]):
            probabilities[i] = (counts[i] - discounts[min(counts[i], 3)] + spare * lower[suffixes[i]]) / total
    return probabilities, backoffs
