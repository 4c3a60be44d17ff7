"""Labelling texts from samples of them: a small one first, and a larger one where that leaves doubt."""

from collections import Counter
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contract.languages import UNDETERMINED, normalise
from corpusmill.contract.tables import Mask
from corpusmill.filters.fasttext import LABEL_PREFIX, Model
from corpusmill.filters.language.samples import Letters, Samples, joined, prepare, spread

SHORT_BYTES = 100
"""About 17 English words or 33 Chinese characters."""

# Each reading is (slices, bytes in each).
_GLANCE, _SECOND_LOOK, _PARTS = (6, 64), (16, 128), (8, 128)
_SURE = 0.8
_RIVAL = 0.02  # lid.176 gives English little more than this in a text that is half German.
_SURE_OF_PART = 0.7
_MIXED_PARTS = 2
_CANDIDATES = 4
_NEGLIGIBLE = 0.002  # With a floor, fastText searches far less of its tree of labels.
_CHINESE = frozenset({"zh", "yue", "wuu"})
_NEIGHBOURS = frozenset({"ja", "ko"})


class Script(IntEnum):
    NO_LETTERS = 0
    NOT_EAST_ASIAN = 1
    HAN = 2
    """With next to no kana or Hangul."""
    KANA_OR_HANGUL = 3
    UNCLEAR = 4


class Labels(NamedTuple):
    languages: NDArray[np.object_]
    scores: NDArray[np.float32]
    rivals: NDArray[np.float32]
    """The probability of the second likeliest language."""


class Identifier:
    def __init__(self, model: Model, count_as: Mapping[str, str]) -> None:
        self._model = model
        plain = {LABEL_PREFIX + label: normalise(label) for label in model.labels}
        usual = {label: count_as.get(name, name) for label, name in plain.items()}
        self.languages = frozenset(usual.values())
        chinese = count_as.get("zh", "zh")
        as_chinese = {label: chinese for label in plain if plain[label] in _NEIGHBOURS and chinese in self.languages}

        def without(languages: frozenset[str]) -> dict[str, str]:
            return {label: name for label, name in usual.items() if plain[label] not in languages}

        # What each label means in a text of each script. A label that is left out is impossible there.
        self._meanings: dict[int, dict[str, str]] = {
            Script.NO_LETTERS: {},
            Script.NOT_EAST_ASIAN: without(_CHINESE | _NEIGHBOURS),
            Script.HAN: usual | as_chinese,
            Script.KANA_OR_HANGUL: without(_CHINESE),
            Script.UNCLEAR: usual,
        }

    def identify(self, texts: pa.Array) -> dict[str, pa.Array]:
        """The columns of the stage's scores."""
        sizes = pc.binary_length(texts).to_numpy()
        glance = _sample(texts, _GLANCE)
        languages, scores, rivals = self.label(glance)

        unsure = (scores < _SURE) & (sizes > _GLANCE[0] * _GLANCE[1])
        languages[unsure], scores[unsure], rivals[unsure] = self.label(_sample(texts.filter(unsure), _SECOND_LOOK))

        short = sizes < SHORT_BYTES
        mixed = ~short & ((rivals > _RIVAL) | _has_two_scripts(glance.letters))
        mixed[mixed] = self._has_two_languages(texts.filter(mixed))
        return {
            "language": pa.array(languages, pa.string()),
            "language_score": pa.array(scores),
            "language_short": pa.array(short),
            "language_mixed": pa.array(mixed),
        }

    def label(self, samples: Samples) -> Labels:
        """Labels that mean one language pool their probabilities."""
        languages, scores, rivals = [], [], []
        found = self._model.predict(samples.texts, _CANDIDATES, _NEGLIGIBLE)
        for (labels, probabilities), script in zip(found, _scripts(samples.letters).tolist(), strict=True):
            meanings, pooled = self._meanings[script], {UNDETERMINED: 0.0}
            for label, probability in zip(labels, probabilities.tolist(), strict=True):
                if language := meanings.get(label):
                    pooled[language] = pooled.get(language, 0.0) + probability
            languages.append(best := max(pooled, key=pooled.__getitem__))
            scores.append(min(pooled.pop(best), 1.0))
            rivals.append(max(pooled.values(), default=0.0))
        return Labels(np.array(languages, object), np.array(scores, np.float32), np.array(rivals, np.float32))

    def _has_two_languages(self, texts: pa.Array) -> list[bool]:
        """Whether two languages each clearly hold a quarter of the text."""
        parts = self.label(prepare(spread(texts, *_PARTS)))
        sure = np.where(parts.scores >= _SURE_OF_PART, parts.languages, "").reshape(-1, _PARTS[0])
        tallies = (Counter(filter(None, languages)) for languages in sure.tolist())
        return [sum(count >= _MIXED_PARTS for count in tally.values()) > 1 for tally in tallies]


def _sample(texts: pa.Array, reading: tuple[int, int]) -> Samples:
    return prepare(joined(spread(texts, *reading), reading[0]))


def _scripts(letters: Letters) -> NDArray[np.int64]:
    han, phonetic = letters.han, letters.kana_or_hangul
    cases = {
        Script.NO_LETTERS: letters.total == 0,
        Script.NOT_EAST_ASIAN: han + phonetic == 0,
        Script.HAN: 20 * phonetic < han,
        Script.KANA_OR_HANGUL: 2 * phonetic > han,
    }
    return np.select(list(cases.values()), list(cases), Script.UNCLEAR)


def _has_two_scripts(letters: Letters) -> Mask:
    """A model can be sure of Chinese in a text that is half English, since each character counts for so much."""
    return np.asarray(8 * np.minimum(letters.latin, letters.total - letters.latin) > letters.total)
