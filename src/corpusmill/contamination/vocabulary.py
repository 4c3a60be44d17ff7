"""How telling each word is. Rarity comes from general word counts and from the items, never from the corpus."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.units import spaced_units, units

_RAREST = 1e-6
_LETTER = 1 / 512  # Letters are rare in prose, but every formula and alphabetical index has them.
_COMMON_BITS = 7  # A weight is a term's surprise in bits, less this, and at least 1.
_PRIOR_UNITS = 20_000  # Below this size, the items' own counts say little.
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ENDING = r"^(\pL{3,}?)(?:ing|ed|es|s|e)$"
_STEM = r"^(\pL{6})\pL+$"


class Vocabulary(NamedTuple):
    """A *term* is the units that share a stem. The last term stands for every unknown unit."""

    units: Hashes
    terms: Offsets
    weights: NDArray[np.float64]
    is_number: NDArray[np.bool_]

    def terms_of(self, hashes: Hashes) -> Offsets:
        known = pc.index_in(pa.array(hashes), pa.array(self.units)).fill_null(len(self.units))
        return np.asarray(self.terms[known.to_numpy()])


def build_vocabulary(texts: pa.Array, languages: Iterable[str]) -> Vocabulary:
    import wordfreq

    counted = sorted({"en", *languages} & set(wordfreq.available_languages("small")))
    lists = [wordfreq.get_frequency_dict(language, "small") for language in counted]
    general = [_split(pa.array(list(found)), np.array(list(found.values()))) for found in lists]
    own, _ = _split(texts, np.ones(len(texts)))
    words = pa.concat_arrays([own, pa.arange(0, 10_000).cast(own.type), *(found for found, _ in general)]).unique()
    stems = pc.dictionary_encode(_stems(words))
    terms, count = stems.indices.to_numpy().astype(np.int64), len(stems.dictionary)

    def by_term(found: pa.Array, amounts: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        return np.bincount(terms[pc.index_in(found, words).to_numpy()], amounts, count).astype(np.float64)

    shares = np.max([(by_term(own) - 1) / (len(own) + _PRIOR_UNITS), *(by_term(*one) for one in general)], axis=0)
    # The lists hold no number of several digits.
    is_number = np.array(pc.utf8_is_digit(stems.dictionary))
    shares = np.maximum(shares, is_number * 0.1 ** (pc.utf8_length(stems.dictionary).to_numpy() + 2.0))
    shares = np.maximum(shares, _LETTER * np.array(pc.match_substring_regex(stems.dictionary, "^[a-z]$")))
    weights = np.maximum(-np.log2(np.maximum(np.append(shares, 0), _RAREST)) - _COMMON_BITS, 1)
    return Vocabulary(units(words).hashes, np.append(terms, count), weights, np.append(is_number, False))


def _split(texts: pa.Array, amounts: NDArray[np.float64]) -> tuple[pa.Array, NDArray[np.float64]]:
    """Every unit of the texts, spelled out, with its text's amount."""
    lists = pc.split_pattern(spaced_units(texts), " ")
    spelled = lists.flatten()
    present = np.array(pc.not_equal(spelled, ""))
    return spelled.filter(present), amounts[pc.list_parent_indices(lists).to_numpy()][present]


def _stems(words: pa.Array) -> pa.Array:
    digits = pc.index_in(words, pa.array(_NUMBERS, words.type)).cast(words.type)
    return pc.coalesce(
        digits, pc.replace_substring_regex(pc.replace_substring_regex(words, _ENDING, r"\1"), _STEM, r"\1")
    )
