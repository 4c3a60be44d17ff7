"""A KenLM model together with the preparation of its text."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import kenlm

from corpusmill.errors import InputError
from corpusmill.filters.perplexity.preparation import UNITS_MARK, Prepare, as_pieces, as_units, as_written
from corpusmill.filters.perplexity.stage import Preparation
from corpusmill.store.blob import Blob
from corpusmill.text.display import shortened, visible

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

_PIECE_MARKS = ("▁", "▁the", "▁a", "▁.", "▁,")
# Common words that `units` would lower-case, fold or split, so a model that knows one was prepared some other way.
_NOT_UNITS = ("The", "A", "I", "it's", "'s", "it.", "however,", "，", "我们", "我們", "一个", "一個")
_TRADITIONAL = "們這個為國"  # A model that knows one has seen that script as it is.


@dataclass(frozen=True)
class Model:
    ngrams: kenlm.Model
    prepare: Prepare

    @property
    def unknown_cost(self) -> float:
        """Minus the log10 probability of a word that the model has never seen."""
        return -float(self.ngrams.score("<unk>", bos=False, eos=False))


@lru_cache(maxsize=256)
def load_model(file: Blob, sentencepiece: Blob | None, preparation: Preparation, setting: str) -> Model:
    """Refuses a preparation that the model's vocabulary contradicts, because the scores would mean nothing."""
    ngrams = _read_ngrams(file, setting)
    if UNITS_MARK in ngrams:
        if preparation != "units":
            raise InputError(f"{setting}: corpusmill fitted {file.name}, so its `preparation` must be `units`.")
        return Model(ngrams, as_units)
    if sentencepiece:
        pieces = _read_pieces(sentencepiece, setting)
        if problem := _pieces_problem(ngrams, pieces, preparation):
            raise InputError(f"{setting}: {sentencepiece.name} {problem}.")
        return Model(ngrams, as_pieces(pieces, preparation))
    if any(word in ngrams for word in _PIECE_MARKS):
        raise InputError(
            f"{setting}: {file.name} was fitted to SentencePiece pieces. Give it as "
            "`{path: ..., sentencepiece: ..., preparation: ccnet}`, or with `edugp` or `none` as its preparation."
        )
    if preparation == "units" and (word := next((word for word in _NOT_UNITS if word in ngrams), None)):
        raise InputError(
            f"{setting}: {file.name} knows the word {word!r}, so its text was not prepared as corpusmill's units. "
            "If it was only split at spaces, give it as `{path: ..., preparation: none}`."
        )
    if preparation == "units":
        return Model(ngrams, partial(as_units, simplified=not any(word in ngrams for word in _TRADITIONAL)))
    return Model(ngrams, as_written)


def _read_ngrams(file: Blob, setting: str) -> kenlm.Model:
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(file.path), config)
    except (OSError, UnicodeDecodeError) as error:  # KenLM quotes the bytes that it could not parse.
        reason = visible(shortened(str(error).rpartition(" threw ")[2], 300)) if isinstance(error, OSError) else ""
        raise InputError(f"{setting}: {file.name} is not a whole ARPA or KenLM model. {reason}".strip()) from error


def _read_pieces(file: Blob, setting: str) -> "SentencePieceProcessor":
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_file=str(file.path))
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{setting}: {file.name} is not a SentencePiece model.") from error


def _pieces_problem(ngrams: kenlm.Model, pieces: "SentencePieceProcessor", preparation: Preparation) -> str | None:
    ordinary = (
        i for i in range(len(pieces)) if not (pieces.is_control(i) or pieces.is_unknown(i) or pieces.is_byte(i))
    )
    spellings = [pieces.id_to_piece(i) for i in ordinary]
    known = [piece for piece in spellings if piece in ngrams]
    if len(known) < len(spellings) / 2:
        return f"does not belong with this model, which knows {len(known):,} of its {len(spellings):,} pieces"
    # SentencePiece's own normalisation makes a few capitals, as in ™, even of lower-cased text.
    latin = [piece for piece in (piece.lstrip("▁") for piece in known) if piece.isascii() and piece.isalpha()]
    capitalized = sum(not piece.islower() for piece in latin)
    if preparation == "ccnet" and capitalized > 5 + len(latin) / 20:
        return "has capitals, which `preparation: ccnet` removes. The edugp models need `preparation: edugp`"
    if preparation == "edugp" and not capitalized and len(latin) > 100:
        return "has no capitals, which `preparation: edugp` keeps. CCNet's models need `preparation: ccnet`"
    return None
