"""DSIR's features: each word, and each pair of neighbouring words, hashed into one of a fixed number of buckets.

A word is a unit of the text kernel, or a punctuation mark. Without those the weights tell prose from web pages less
well, and agree less with the paper's.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.hashing import MULTIPLIER
from corpusmill.text.jit import inline, kernel
from corpusmill.text.units import Hashed, spaced_units
from corpusmill.text.words import hashed_words

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]


class Totals(NamedTuple):
    sums: Floats
    features: Counts
    variety: Counts
    """How many different buckets its pairs fall in."""


def count_features(texts: pa.Array, buckets: int) -> Counts:
    counts = np.zeros(buckets, np.int64)
    _count(*_words(texts), counts)
    return counts


def total_over_features(texts: pa.Array, values: Floats) -> Totals:
    """For each text, the sum of its features' values, which are given by bucket, and how many features it has."""
    hashes, offsets = _words(texts)
    sums, variety = _sum(hashes, offsets, values)
    return Totals(sums, np.maximum(2 * np.diff(offsets) - 1, 0), variety)


def _words(texts: pa.Array) -> Hashed:
    return hashed_words(spaced_units(texts, symbols=True, simplified=True))[0]


@inline
def _bucket(hashed: np.uint64, buckets: int) -> np.uint64:
    return (hashed >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)  # Scaling is faster than a remainder.


@inline
def _pair(first: np.uint64, second: np.uint64) -> np.uint64:
    return first * MULTIPLIER + second


@kernel
def _count(hashes: Hashes, offsets: Offsets, counts: Counts) -> None:
    for text in range(len(offsets) - 1):
        source = hashes[offsets[text] : offsets[text + 1]]
        for i in range(len(source)):
            counts[_bucket(source[i], len(counts))] += 1
            if i:
                counts[_bucket(_pair(source[i - 1], source[i]), len(counts))] += 1


@kernel
def _sum(hashes: Hashes, offsets: Offsets, values: Floats) -> tuple[Floats, Counts]:
    sums, variety = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1, np.int64)
    last_text = np.full(len(values), -1, np.int32)
    for text in range(len(sums)):
        source = hashes[offsets[text] : offsets[text + 1]]
        singles, pairs, different = 0.0, 0.0, 0
        for i in range(len(source)):
            singles += values[_bucket(source[i], len(values))]
            if i:
                bucket = _bucket(_pair(source[i - 1], source[i]), len(values))
                pairs += values[bucket]
                different += last_text[bucket] != text
                last_text[bucket] = text
        sums[text], variety[text] = singles + pairs, different
    return sums, variety
