"""A classifier ready to score: a fastText model with its label, its languages and the preparation of its text."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask, in_languages
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.classifier.coverage import write_coverage
from corpusmill.filters.classifier.scripts import CHINESE, OTHER, script_of
from corpusmill.filters.classifier.stage import Preparation, Scoring
from corpusmill.store.blob import Blob
from corpusmill.text.units import spaced_units

_USUAL_LABELS = {
    "quality": ("hq", "high", "good", "positive", "pos", "1"),
    "toxicity": ("toxic", "nsfw", "hate", "offensive", "positive", "pos", "1"),
}
_HAN = "[\u3400-\u9fff]"


class Card(BaseModel):
    """What a fitted model's file says about it, after the last byte that fastText reads."""

    label: str
    languages: tuple[str, ...]
    preparation: Preparation


@dataclass(frozen=True)
class Classifier:
    model: fasttext.Model
    card: Card

    def score(self, texts: pa.Array) -> fasttext.Probabilities:
        """A text in which the model has nothing to read scores 0."""
        prepared = prepare(texts, self.card.preparation)
        return self.model.probability(prepared, self.card.label) * as_mask(pc.greater(pc.binary_length(prepared), 0))


def prepare(texts: pa.Array, preparation: Preparation) -> pa.Array:
    match preparation:
        case "units":
            return spaced_units(texts)
        case "characters":
            return pc.replace_substring_regex(texts, _HAN, r" \0 ")
        case "raw":
            return texts


def open_for_shard(job: Job[Scoring], texts: pa.Array, out: Path) -> tuple[Classifier, Mask]:
    """The job's classifier and the rows to score. A kept language that the model does not know is refused."""
    (file,), scoring = job.inputs["model"], job.settings
    classifier, rows = _load(file, scoring), in_languages(job, texts, scoring.languages)
    known, setting = classifier.card.languages, scoring.place.setting
    if scoring.languages is None:
        write_coverage(out, texts.filter(rows), known)
    elif missing := [language for language in scoring.languages if not {language, script_of(language)} & set(known)]:
        names = ", ".join(missing)
        raise InputError(
            f"{setting}: {file.name} does not know {names}, which `language.keep` keeps. Let it through unscored with "
            f"`{setting}.skip: [{names}]`, or if the model was trained on it, say so with `{setting}.languages`."
        )
    return classifier, rows


@lru_cache(maxsize=8)
def _load(file: Blob, scoring: Scoring) -> Classifier:
    place = scoring.place
    model = fasttext.load(file, f"{place.setting}.model")
    try:
        card = Card.model_validate_json(model.note)
    except ValidationError:
        usual = [label for label in model.labels if label.casefold() in _USUAL_LABELS[place.section]]
        card = _card_from_vocabulary(model, usual[0] if len(usual) == 1 else "")
    card = Card(
        label=(scoring.label or card.label).removeprefix(fasttext.LABEL_PREFIX),
        languages=scoring.model_languages or card.languages,
        preparation=scoring.preparation or card.preparation,
    )
    if card.label not in model.labels:
        raise InputError(f"{place.setting}.label: name one of {file.name}'s labels: {', '.join(model.labels[:20])}.")
    return Classifier(model, card)


def _card_from_vocabulary(model: fasttext.Model, label: str) -> Card:
    """A public model says nothing of its training text, but the words that it knows do."""
    words, counts = model.native.get_words(include_freq=True, on_unicode_error="replace")
    has_han = re.compile(_HAN).search
    chinese = np.array([bool(has_han(word)) for word in words], np.bool_)
    lengths = np.array([0 if word == "</s>" else len(word) for word in words])
    chinese_characters, all_characters = int(counts[chinese] @ lengths[chinese]), int(counts @ lengths)
    languages = [OTHER] if chinese_characters < 0.8 * all_characters else []
    if chinese_characters < 0.02 * all_characters or not chinese.any():
        return Card(label=label, languages=tuple(languages), preparation="raw")
    word_length = chinese_characters / counts[chinese].sum()
    if not 1.2 < word_length < 3:  # Between the two lie the words of a segmenter, which no preparation here gives.
        languages.append(CHINESE)
    return Card(label=label, languages=tuple(languages), preparation="characters" if word_length < 3 else "raw")
