"""Reading a record's class from a label or grade, as JSON and spreadsheets spell them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from corpusmill.filters.classifier.stage import Labelling
from corpusmill.text.display import shortened

_WORDS = dict.fromkeys(("true", "yes", "y", "是"), True) | dict.fromkeys(("false", "no", "n", "否"), False)
_BLANKS = ("nan", "na", "n/a", "#n/a", "null")  # as pandas, R, spreadsheets and databases write an empty cell
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,\d\d?)")  # 1,000 could mean two things.


def is_positive(fields: Mapping[str, Any], labelling: Labelling) -> bool | None:
    """None if the label is blank. A `ValueError` says what is wrong with one that cannot be read."""
    votes = [_read(lookup(fields, name), labelling) for name in labelling.label_field]
    return None if all(vote is None for vote in votes) else any(votes)


def spelled(value: object) -> str:
    """A label without its case or padding. A blank one is empty."""
    word = "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().casefold()
    return "" if word in _BLANKS else word.removesuffix(".0")


def lookup(fields: Mapping[str, Any], name: str) -> Any:
    """The value of a field, in any case. `a.b` reaches inside `a`."""
    if name in fields:
        return fields[name]
    folded, name = {key.strip().casefold(): value for key, value in fields.items()}, name.casefold()
    outer, _, inner = name.partition(".")
    return lookup(folded[outer], inner) if inner and isinstance(folded.get(outer), Mapping) else folded.get(name)


def _read(value: object, labelling: Labelling) -> bool | None:
    if not (word := spelled(value)):
        return None
    if labelling.positive_labels:
        return word in map(spelled, labelling.positive_labels)
    if word in _WORDS:
        return _WORDS[word]
    try:
        grade = float(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
    except ValueError:
        grade = math.nan
    if not math.isfinite(grade):
        raise ValueError(
            f"the label {shortened(repr(value), 60)} is no number, nor true or false. "
            "Correct it, or if the labels are words, set `positive_labels`."
        )
    if labelling.positive_from is None and grade > 1:
        raise ValueError(f"the grade {value} is over 1. Set `positive_from` to the lowest grade that is positive.")
    return grade >= (0.5 if labelling.positive_from is None else labelling.positive_from)
