"""The suites in expectations/, with a recipe's limits written into them.

An expectation's `meta` holds what Great Expectations has no field for; docs/gates.md lists the keys.
"""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, Self

from pydantic import model_validator

from corpusmill.contract.settings import Section
from corpusmill.text.display import number, shortened

GATES = ("gate_input", "gate_corpus", "gate_tokens", "gate_model")

Expectation = dict[str, Any]
Suite = dict[str, Expectation]
"""By the measurement that each expectation checks."""


class Range(Section):
    min: float | None = None
    """The lowest value that passes."""
    max: float | None = None
    """The highest value that passes."""

    @model_validator(mode="after")
    def _check_given(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min`, `max` or both")
        return self


def load_suite(gate: str, *, cleaned: bool = True) -> Suite:
    text = files("corpusmill.expectations").joinpath(f"{gate}.json").read_bytes()
    suite = {expectation["kwargs"]["column"]: expectation for expectation in json.loads(text)["expectations"]}
    for expectation in suite.values():
        instead = expectation["meta"].pop("without_cleaning", None)
        if instead and not cleaned:
            expectation["kwargs"]["max_value"] = instead["max_value"]
            expectation["meta"]["advice"] = instead["advice"]
    return suite


def between(measurement: str, min_value: float | None = None, **meta: str) -> Expectation:
    """An expectation whose limit is yet to be set."""
    kwargs = {"column": measurement} | ({} if min_value is None else {"min_value": min_value})
    return {"type": "expect_column_values_to_be_between", "kwargs": kwargs, "meta": meta}


def check_limit(expectation: Expectation) -> None:
    kwargs = expectation["kwargs"]
    name, bounds = kwargs["column"], [kwargs[end] for end in ("min_value", "max_value") if end in kwargs]
    if bounds != sorted(bounds):
        raise ValueError(f"limits.{name}: no value lies from {bounds[0]:g} to {bounds[1]:g}. Give `min` and `max`.")
    if expectation["meta"].get("unit") == "share" and not all(0 <= bound <= 1 for bound in bounds):
        raise ValueError(f"limits.{name}: it is a share from 0 to 1, so write 5% as 0.05")


def is_blocking(expectation: Expectation) -> bool:
    return bool(expectation.get("severity", "critical") == "critical")


def describe_limit(expectation: Expectation, is_share: bool = False) -> str:
    kwargs = {key: value for key, value in expectation["kwargs"].items() if value is not None and key != "column"}
    bounds = {end: kwargs.pop(f"{end}_value") for end in ("min", "max") if f"{end}_value" in kwargs}
    shown = {end: number(b, is_share) if isinstance(b, int | float) else str(b) for end, b in bounds.items()}
    signs = {
        "min": ">" if kwargs.pop("strict_min", False) else "≥",
        "max": "<" if kwargs.pop("strict_max", False) else "≤",
    }
    if len(bounds) == 2:
        parts = [" to ".join(dict.fromkeys(shown.values()))]
    else:
        parts = [f"{signs[end]} {bound}" for end, bound in shown.items()]
    return shortened(", ".join([*parts, *(f"{key} {value}" for key, value in kwargs.items())]), 80)


def with_limits(suite: Suite, limits: Mapping[str, float | Range]) -> Suite:
    return {name: _limited(given, limits[name]) if name in limits else given for name, given in suite.items()}


def _limited(expectation: Expectation, limit: float | Range) -> Expectation:
    """A limit that the user chose holds exactly: it blocks the run, and tolerates no stray hits."""
    kwargs = dict(expectation["kwargs"])
    if isinstance(limit, Range):
        kwargs |= {f"{end}_value": value for end, value in limit if value is not None}
    else:
        kwargs["min_value" if "min_value" in kwargs and "max_value" not in kwargs else "max_value"] = limit
    meta = {key: value for key, value in expectation["meta"].items() if key != "tolerated_hits"}
    return {**expectation, "kwargs": kwargs, "meta": meta, "severity": "critical"}
