"""Making a ready fastText model like a fitted one: small, and with a card that says how to use it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from corpusmill.contract.reporting import NO_SHARDS, write_summary
from corpusmill.contract.stage import Job
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.classifier.model import HAN, Card
from corpusmill.filters.classifier.scripts import CHINESE, OTHER, script_of
from corpusmill.filters.classifier.stage import Adopting, Preparation
from corpusmill.text.display import visible

_YES, _NO = "positive pos 1 true yes", "negative neg 0 false no"
_USUAL_LABELS = {
    "quality": (f"hq high good wiki wikipedia {_YES}", f"lq low bad cc spam {_NO}"),
    "toxicity": (f"toxic nsfw hate offensive {_YES}", f"clean safe sfw ok normal {_NO}"),
}
"""Names for the label to score, and for its opposite."""


def adopt(job: Job[Adopting], out: Path) -> dict[str, int]:
    (file,), given = job.inputs["model"], job.settings
    setting = given.place.setting
    model = fasttext.read(file, f"{setting}.model")
    try:
        found = Card.model_validate_json(model.note)
    except ValidationError:
        languages, preparation = _training_text(model)
        found = Card(
            label=_usual_label(model.labels, given.place.section), languages=languages, preparation=preparation
        )
    card = Card(
        label=(given.label or found.label).removeprefix(fasttext.LABEL_PREFIX),
        languages=given.model_languages or found.languages,
        preparation=given.preparation or found.preparation,
    )
    if card.label not in model.labels:
        labels = visible(", ".join(model.labels[:20]))
        raise InputError(f"{setting}.label: name one of {file.name}'s labels: {labels}.")
    if missing := [name for name in given.languages or () if not {name, script_of(name)} & set(card.languages)]:
        names = ", ".join(missing)
        how = " To know Chinese, a model must be trained on it with spaces between its words or characters."
        raise InputError(
            f"{setting}: {file.name} does not know {names}, which `language.keep` keeps.{how * (CHINESE in missing)} "
            f"Let it through unscored with `{setting}.skip: [{names}]`, "
            f"or if the model can read it, say so with `{setting}.languages`."
        )
    model.narrow()
    model.note = card.model_dump_json().encode()
    model.save(out / "model.bin")
    summary = (
        f"{given.place.column} is the probability of `{visible(card.label)}`, on text prepared as `{card.preparation}`."
    )
    write_summary(out, summary)
    return NO_SHARDS


def _usual_label(labels: Sequence[str], section: str) -> str:
    """The one label with a usual name, or the other of two. It is empty where the user must say."""
    wanted, opposite = (names.split() for names in _USUAL_LABELS[section])
    found = [label for label in labels if label.casefold() in wanted]
    if not found and len(labels) == 2:
        found = [label for label in labels if label.casefold() not in opposite]
    return found[0] if len(found) == 1 else ""


def _training_text(model: fasttext.Model) -> tuple[tuple[str, ...], Preparation]:
    """A public model says nothing of its languages or preparation, but the words that it knows do."""
    words, counts = model.native.get_words(include_freq=True, on_unicode_error="replace")
    has_han = re.compile(HAN).search
    chinese = np.array([bool(has_han(word)) for word in words], np.bool_)
    lengths = np.array([0 if word == "</s>" else len(word) for word in words])
    chinese_characters, all_characters = int(counts[chinese] @ lengths[chinese]), int(counts @ lengths)
    others = (OTHER,) if chinese_characters < 0.8 * all_characters else ()
    if chinese_characters < 0.02 * all_characters or not chinese.any():
        return others, "raw"
    word_length = chinese_characters / counts[chinese].sum()
    if word_length < 3:
        return (*others, CHINESE), "characters" if word_length <= 1.2 else "words"
    # Unsplit, each sentence is one word. If most were seen only once, the next will be unknown too (Good-Turing),
    # and every Chinese text would get the same arbitrary score. Character n-grams are the way round that.
    memorised = (counts[chinese] == 1).sum() > counts[chinese].sum() / 2 and not model.native.f.getArgs().maxn
    return (others if memorised else (*others, CHINESE)), "raw"
