"""The suites in expectations/, with a recipe's limits written into them.

An expectation's `meta` holds what Great Expectations has no field for; docs/gates.md lists the keys.
"""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from corpusmill.contract.settings import Section

GATES = ("gate_input", "gate_corpus", "gate_tokens", "gate_model")

Expectation = dict[str, Any]
Suite = dict[str, Expectation]
"""By the measurement that each expectation checks."""


class Range(Section):
    min: float | None = None
    """The lowest value that passes."""
    max: float | None = None
    """The highest value that passes."""


def load_suite(gate: str, *, cleaned: bool = True) -> Suite:
    text = files("corpusmill.expectations").joinpath(f"{gate}.json").read_bytes()
    suite = {expectation["kwargs"]["column"]: expectation for expectation in json.loads(text)["expectations"]}
    for expectation in suite.values():
        instead = expectation["meta"].pop("without_cleaning", None)
        if instead and not cleaned:
            expectation["kwargs"]["max_value"] = instead["max_value"]
            expectation["meta"]["advice"] = instead["advice"]
    return suite


def between(measurement: str, **meta: str) -> Expectation:
    """An expectation whose limit is yet to be set."""
    return {"type": "expect_column_values_to_be_between", "kwargs": {"column": measurement}, "meta": meta}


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
