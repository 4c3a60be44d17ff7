"""The numbers in a recipe that people tune from run to run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from corpusmill.filters.heuristics.limits import DEFAULTS, Limits
from corpusmill.filters.heuristics.stage import HeuristicsSettings
from corpusmill.gates.stage import corpus_suite
from corpusmill.gates.suites import Range, load_suite, with_limits
from corpusmill.recipe import Recipe

_THRESHOLD = re.compile(r"(min|max)(_\w+)?|(\w+_)?threshold|keep_fraction|pareto_alpha")
_OFFERED_UNSET = ("min_score", "keep_fraction", "max")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_NOT_ABOUT_DOCUMENTS = ("tokenize", "train", "airflow", "ingest")


@dataclass(frozen=True)
class Threshold:
    key: str
    """As `--set` takes it."""
    value: float | None
    description: str
    whole: bool
    bounds: Mapping[str, Any]
    """In JSON Schema's words."""


def thresholds(recipe: Recipe) -> Iterator[Threshold]:
    for section, settings in recipe:
        if section == "gates":
            yield from _gate_limits(recipe)
        elif isinstance(settings, HeuristicsSettings):
            yield from _rule_limits(settings, recipe)
        elif section == "custom" and settings:
            yield from (found for name, own in settings.items() for found in _within(f"custom.{name}", own))
        elif isinstance(settings, BaseModel) and section not in _NOT_ABOUT_DOCUMENTS:
            yield from _within(section, settings)


def _within(path: str, settings: BaseModel) -> Iterator[Threshold]:
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if value is None and name not in _OFFERED_UNSET:
            continue
        key = f"{path}.{field.alias or name}"
        leaves = {f"{key}.{part}": one for part, one in value.items()} if isinstance(value, Mapping) else {key: value}
        for key, leaf in leaves.items():
            if isinstance(leaf, BaseModel):
                yield from _within(key, leaf)
            elif _THRESHOLD.fullmatch(name) and isinstance(leaf, int | float | None):
                yield replace(_described(type(settings), name), key=key, value=leaf)


def _rule_limits(settings: HeuristicsSettings, recipe: Recipe) -> Iterator[Threshold]:
    """The limits in force: one for all languages where they agree, and else one for each."""
    named: tuple[str | None, ...] = (None,)
    if recipe.language:
        named = recipe.language.keep or (None, *DEFAULTS, *settings.languages)
    limits = {language: settings.limits_for(language) for language in named if language not in settings.skip}
    for name in filter(_THRESHOLD.fullmatch, Limits.model_fields):
        values = {language: own[name] for language, own in limits.items()}
        set_apart = any(name in own.model_fields_set for own in settings.languages.values())
        if len(set(values.values())) == 1 and not set_apart:
            values = {None: next(iter(values.values()))}
        for language, value in values.items():
            if value is not None:
                key = f"heuristics.languages.{language}.{name}" if language else f"heuristics.{name}"
                yield replace(_described(Limits, name), key=key, value=value)


def _gate_limits(recipe: Recipe) -> Iterator[Threshold]:
    own = recipe.gates.limits
    suite = with_limits(load_suite("gate_input"), own) | corpus_suite(recipe.gates, cleaned=bool(recipe.clean))
    for gate, section in (("gate_tokens", recipe.tokenize), ("gate_model", recipe.train)):
        suite |= with_limits(load_suite(gate), own) if section else {}
    for name, expectation in suite.items():
        if "." in name:  # No override can name it.
            continue
        ends = {end: expectation["kwargs"].get(f"{end}_value") for end in ("min", "max")}
        ends = {end: value for end, value in ends.items() if value is not None}
        ranged = isinstance(own[name], Range) if name in own else len(ends) > 1
        is_share = expectation["meta"].get("unit") == "share"
        for end in ends if ranged else list(ends)[-1:]:
            limit = f"The {'lowest' if end == 'min' else 'highest'} {'share' if is_share else 'value'} that passes."
            yield Threshold(
                key=f"gates.limits.{name}.{end}" if ranged else f"gates.limits.{name}",
                value=ends[end],
                description=f"{expectation.get('description', '')} {limit}".strip(),
                whole=False,
                bounds={"minimum": 0, "maximum": 1} if is_share else {},
            )


@cache
def _described(section: type[BaseModel], name: str) -> Threshold:
    field = section.model_fields[name]
    schema = _number_schema(TypeAdapter(field.rebuild_annotation()).json_schema()) or {}
    bounds = {bound: schema[bound] for bound in _BOUNDS if bound in schema}
    return Threshold(name, None, field.description or "", schema.get("type") == "integer", bounds)


def _number_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    if schema.get("type") in ("number", "integer"):
        return schema
    inner = [*schema.get("anyOf", ()), schema.get("additionalProperties")]
    return next((found for one in inner if isinstance(one, dict) and (found := _number_schema(one))), None)
