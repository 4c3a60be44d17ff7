"""A set of grams of several lengths, and finding them in a stream of units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusmill.contamination.stage import ANCHOR_UNITS
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.indices import run_starts
from corpusmill.text.jit import inline, kernel
from corpusmill.text.units import Hashed, ngrams

Numbers = NDArray[np.int32]

_KEYS_PER_SIEVE_WORD = 4
_FEWEST_SIEVE_WORDS = 4096


class Grams(NamedTuple):
    """Gram `g` is `lengths[g]` of the `units` from `starts[g]`. Grams are in the order of their keys."""

    units: Hashes
    starts: Numbers
    lengths: Numbers
    keys: Hashes
    """The hash of a whole n-gram, or of a shorter gram's first few units: one pass then serves all short lengths."""
    key_lengths: Offsets
    sieves: Hashes
    """For each key length, a few bits for each key. A sieve fits the CPU's cache, and spares nearly every search."""
    sieve_offsets: Offsets


def distinct_grams(units: Hashes, starts: Offsets, lengths: Offsets, key_lengths: Offsets) -> tuple[Grams, Offsets]:
    """The set of the given grams, and the number that each of them has in it."""
    stream = Hashed(units, np.array([0, len(units)]))

    def hashes(sizes: Offsets) -> Hashes:
        found = np.empty(len(starts), np.uint64)
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            found[sizes == size] = ngrams(stream, size).hashes[starts[sizes == size]]
        return found

    whole, keyed = hashes(lengths), hashes(key_lengths)
    order = np.lexsort((whole, keyed))
    is_new = run_starts(whole[order], keyed[order])
    first, numbers = order[is_new], np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1
    keys, sizes = keyed[first], np.unique(key_lengths)
    sieves = [_sieve(keys[key_lengths[first] == size]) for size in sizes]
    places = starts[first].astype(np.int32), lengths[first].astype(np.int32)
    offsets = np.cumsum([0, *map(len, sieves)])
    return Grams(units, *places, keys, sizes, np.concatenate([keys[:0], *sieves]), offsets), numbers


def key_lengths(lengths: Offsets, full_lengths: Offsets) -> Offsets:
    return np.where(lengths == full_lengths, lengths, ANCHOR_UNITS)


def find_grams(grams: Grams, texts: Hashed) -> tuple[Offsets, Offsets]:
    """Each place in `texts.hashes` where a gram starts, and that gram. Units are compared, not just keys."""
    sieves = zip(grams.key_lengths, np.split(grams.sieves, grams.sieve_offsets[1:]), strict=False)
    found = [_find(grams, sieve, texts, ngrams(texts, size), size) for size, sieve in sieves]
    places, numbers = np.concatenate([np.empty((0, 2), np.int64), *found]).T
    return places, numbers


@inline
def _sieve_bits(key: np.uint64) -> np.uint64:
    one, six_bits = np.uint64(1), np.uint64(63)
    return (
        one << (key >> np.uint64(58))
        | one << (key >> np.uint64(52) & six_bits)
        | one << (key >> np.uint64(46) & six_bits)
    )


@kernel
def _sieve(keys: Hashes) -> Hashes:
    words = _FEWEST_SIEVE_WORDS
    while words * _KEYS_PER_SIEVE_WORD < len(keys):
        words *= 2
    sieve = np.zeros(words, np.uint64)
    for key in keys:
        sieve[key & np.uint64(words - 1)] |= _sieve_bits(key)
    return sieve


@kernel
def _sift(sieve: Hashes, keys: Hashes) -> Offsets:
    # With no branch in the loop, the CPU overlaps its cache misses.
    passed, count, mask = np.empty(len(keys) + 1, np.int64), np.uint64(0), np.uint64(len(sieve) - 1)
    for i in range(len(keys)):
        bits = _sieve_bits(keys[i])
        passed[count] = i
        count += np.uint64(sieve[keys[i] & mask] & bits == bits)
    return passed[:count]


@kernel
def _find(grams: Grams, sieve: Hashes, texts: Hashed, keyed: Hashed, size: int) -> Offsets:
    keys, starts, lengths, known, units = grams.keys, grams.starts, grams.lengths, grams.units, texts.hashes
    found, text = [0][:0], 0
    for i in _sift(sieve, keyed.hashes):
        while i >= keyed.offsets[text + 1]:
            text += 1
        key, place = keyed.hashes[i], texts.offsets[text] + i - keyed.offsets[text]
        room, gram = texts.offsets[text + 1] - place, int(np.searchsorted(keys, key))
        while gram < len(keys) and keys[gram] == key:
            same = 0
            while same < min(lengths[gram], room) and units[place + same] == known[starts[gram] + same]:
                same += 1
            if same == lengths[gram] >= size:
                found.append(place)
                found.append(gram)
            gram += 1
    return np.array(found, np.int64).reshape(-1, 2)
