"""Reading a record's class from a label or grade, as JSON and spreadsheets spell them."""

import math
from collections.abc import Mapping
from typing import Any

from corpusmill.filters.classifier.stage import Labelling

_WORDS = dict.fromkeys(("true", "yes", "y", "是"), True) | dict.fromkeys(("false", "no", "n", "否"), False)


def is_positive(fields: Mapping[str, Any], labelling: Labelling) -> bool | None:
    """None if the label is blank. A `ValueError` says what is wrong with one that cannot be read."""
    votes = [_read(lookup(fields, name), labelling) for name in labelling.label_field]
    return None if all(vote is None for vote in votes) else any(votes)


def spelled(value: object) -> str:
    """A label without its case or padding. A blank one, which pandas writes as NaN, is ""."""
    word = "" if value is None else str(value).strip().casefold()
    return "" if word == "nan" else word.removesuffix(".0")


def lookup(fields: Mapping[str, Any], name: str) -> Any:
    if name in fields:
        return fields[name]
    outer, _, inner = name.partition(".")
    return lookup(fields[outer], inner) if isinstance(fields.get(outer), Mapping) else None


def _read(value: object, labelling: Labelling) -> bool | None:
    if not (word := spelled(value)):
        return None
    if labelling.positive_labels:
        return word in map(spelled, labelling.positive_labels)
    if word in _WORDS:
        return _WORDS[word]
    try:
        grade = float(word)
    except ValueError:
        grade = math.nan
    if not math.isfinite(grade):
        raise ValueError(f"the label {value!r} is no number, nor true or false. Set `positive_labels`.")
    if labelling.positive_from is None and grade > 1:
        raise ValueError(f"the grade {value} is over 1. Set `positive_from` to the lowest grade that is positive.")
    return grade >= (0.5 if labelling.positive_from is None else labelling.positive_from)
