"""How text becomes the words that a model knows. Fitting and scoring both go through here."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.filters.perplexity.stage import Preparation
from corpusmill.text.units import spaced_units

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

Prepare = Callable[[pa.Array], pa.Array]
"""Gives each text's words, with ASCII white space between them."""

UNITS_MARK = "<prepared-as-corpusmill-units>"
"""A word in each fitted model's vocabulary, so that any copy of the model, in any format, says how it was prepared."""

_CCNET_PUNCTUATION = {
    **dict.fromkeys("，、", ","),
    **dict.fromkeys("„”“«»「」《》", '"'),
    **dict.fromkeys("´’", "'"),
    **dict.fromkeys("∶：", ":"),
    **dict.fromkeys("–━►", "-"),
    **dict(zip("。〈〉【】？！（）；～％", ".<>[]?!();~%", strict=True)),
    "…": "...",
    "—": " - ",
    "．": ". ",
}


def as_units(texts: pa.Array, *, simplified: bool = True) -> pa.Array:
    """Digits stay as they are: folding them to 0 would make tables of figures the most predictable text of all."""
    return spaced_units(texts, symbols=True, simplified=simplified)


def as_written(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, "\0", " ")  # KenLM would stop reading there.


def as_pieces(pieces: "SentencePieceProcessor", preparation: Preparation) -> Prepare:
    def prepare(texts: pa.Array) -> pa.Array:
        normalized = (normalize(text, preparation) for text in texts.to_pylist())
        return pa.array([" ".join(pieces.encode(text, out_type=str)) for text in normalized], pa.large_string())

    return prepare


def normalize(text: str, preparation: Preparation) -> str:
    """What the public models expect before SentencePiece. Line breaks vanish without a space, as in their training."""
    if preparation == "ccnet":
        return unicodedata.normalize("NFD", text.strip().lower()).translate(_replacements(drop_accents=True))
    if preparation == "edugp":
        return text.strip().translate(_replacements(drop_accents=False))
    return text.replace("\0", " ")


@cache
def _replacements(*, drop_accents: bool) -> list[str | None]:
    """By code point. A list is faster to look up than a dict, and a character past its end stays."""
    by_category = {"Nd": "0", "Cc": None} | ({"Mn": None} if drop_accents else {})
    characters = map(chr, range(0x20000))
    return [by_category.get(unicodedata.category(c), _CCNET_PUNCTUATION.get(c, c)) for c in characters]
