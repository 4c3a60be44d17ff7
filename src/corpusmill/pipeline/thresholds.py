"""The numbers in a recipe that people tune from run to run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

from corpusmill.recipe import Recipe

_THRESHOLD = re.compile(r"(min|max)(_\w+)?|(\w+_)?threshold|keep_fraction|pareto_alpha|limits")
_OFFERED_UNSET = ("min_score", "keep_fraction", "max")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


@dataclass(frozen=True)
class Threshold:
    key: str
    """As `--set` takes it."""
    value: float | None
    description: str
    whole: bool
    bounds: dict[str, float]
    """In JSON Schema's words."""


def thresholds(recipe: Recipe) -> Iterator[Threshold]:
    for section, settings in recipe:
        if isinstance(settings, BaseModel) and section not in ("tokenize", "train", "airflow", "ingest"):
            yield from _within(section, settings)


def _within(path: str, settings: BaseModel) -> Iterator[Threshold]:
    for name, field in type(settings).model_fields.items():
        key, value = f"{path}.{field.alias or name}", getattr(settings, name)
        if value is None and name not in _OFFERED_UNSET:
            continue
        yield from _numbers(key, value, field if _THRESHOLD.fullmatch(name) else None)


def _numbers(key: str, value: object, field: FieldInfo | None) -> Iterator[Threshold]:
    if isinstance(value, BaseModel):
        yield from _within(key, value)
    elif isinstance(value, Mapping):
        for name, child in value.items():
            yield from _numbers(f"{key}.{name}", child, field)
    elif field and not isinstance(value, bool) and isinstance(value, int | float | None):
        schema = _number_schema(TypeAdapter(field.rebuild_annotation()).json_schema()) or {}
        bounds = {name: schema[name] for name in _BOUNDS if name in schema}
        yield Threshold(key, value, field.description or "", schema.get("type") == "integer", bounds)


def _number_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    if schema.get("type") in ("number", "integer"):
        return schema
    inner = [*schema.get("anyOf", ()), schema.get("additionalProperties")]
    return next((found for one in inner if isinstance(one, dict) and (found := _number_schema(one))), None)
