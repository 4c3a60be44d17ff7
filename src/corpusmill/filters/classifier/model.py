"""A classifier ready to score: a fastText model with its label, its languages and the preparation of its text."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, has_text, in_languages
from corpusmill.filters import fasttext
from corpusmill.filters.classifier.coverage import write_coverage
from corpusmill.filters.classifier.stage import Preparation, Scoring
from corpusmill.text.units import spaced_units

HAN = "[\u3400-\u9fff]"


class Card(BaseModel):
    """What a model's file says about it, after the last byte that fastText reads."""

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
        return self.model.probability(prepared, self.card.label) * has_text(prepared)


def prepare(texts: pa.Array, preparation: Preparation) -> pa.Array:
    match preparation:
        case "units":
            return spaced_units(texts, simplified=True)
        case "characters":
            return pc.replace_substring_regex(texts, HAN, r" \0 ")
        case "words":
            import rjieba  # Loading its dictionary takes a tenth of a second.

            chinese = pc.match_substring_regex(texts, HAN)
            split = [" ".join(rjieba.cut(text)) for text in texts.filter(chinese).to_pylist()]
            return pc.replace_with_mask(texts, chinese, pa.array(split, texts.type))
        case "raw":
            return texts


def open_for_shard(job: Job[Scoring], texts: pa.Array, out: Path) -> tuple[Classifier, Mask]:
    """The job's classifier and the rows to score."""
    (file,), scoring = job.inputs["model"], job.settings
    model = fasttext.load(file, scoring.place.setting)
    card, rows = Card.model_validate_json(model.note), in_languages(job, texts, scoring.languages)
    if scoring.languages is None:
        write_coverage(out, texts.filter(rows), card.languages)
    return Classifier(model, card), rows
