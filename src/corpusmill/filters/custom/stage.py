"""The `custom` stage."""

import glob
import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field, JsonValue, field_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.rules import Bounds, Selection
from corpusmill.contract.stage import Files, ModelFile, Stage, Step
from corpusmill.errors import InputError


class CustomFilter(Selection):
    function: str
    """`package.module:function`, or `file.py:function`. It takes a text and returns a number."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for it."""
    files: dict[str, str] = Field(default_factory=dict)
    """Keyword arguments that are files, such as a word list or a model. It gets their paths."""
    batch: bool = False
    """It takes a list of texts and returns a number for each."""
    min: float | None = None
    """Drop documents that score below this."""
    max: float | None = None
    """Drop documents that score above this."""
    best: Literal["high", "low"] = "high"
    """Which end `keep_fraction` and `buckets` count from."""

    @field_validator("function")
    @classmethod
    def _check_function(cls, function: str) -> str:
        if not re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+", function):
            raise ValueError(f"write package.module:function or file.py:function, with a colon, not {function!r}")
        return function


CustomSettings = dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], CustomFilter]


@dataclass(frozen=True)
class Calling:
    name: str
    function: str
    arguments: dict[str, JsonValue]
    batch: bool
    languages: tuple[str, ...] | None


def declare(filters: CustomSettings, corpus: Corpus, graph: Graph) -> Corpus:
    steps = []
    for name, own in filters.items():
        setting, column = f"custom.{name}", f"custom_{name}"
        languages = own.scored_languages(setting, corpus.languages, None)
        files = {f"files.{key}": ModelFile(path, f"{setting}.files.{key}") for key, path in own.files.items()}
        step = Step(
            setting,
            "corpusmill.filters.custom.score:score",
            1,
            Calling(name, own.function, own.arguments, own.batch, languages),
            per_shard={"text": corpus.text, "records": corpus.records, "language": corpus.language},
            shared={"code": _code(own.function.rpartition(":")[0], f"{setting}.function"), **files},
        )
        steps.append(step)
        bounds = [Bounds(column=column, reason=column, languages=languages, min=own.min, max=own.max)]
        limited = own.min is not None or own.max is not None
        corpus = corpus.scored(step.output("scores"), [*bounds * limited, *own.rank_rules(column, languages, own.best)])
    if steps:
        graph.add(Stage("custom", "Scores each document with your own functions.", steps))
    return corpus


def _code(module: str, setting: str) -> list[Files]:
    """The whole package is an input, so that no edit to it leaves a stale score."""
    if module.endswith(".py"):
        return [Files(module, setting)]  # As a `ModelFile`, a mistyped path would be fetched from the hub, and run.
    package = module.partition(".")[0]
    if (spec := find_spec(package)) is None:
        raise InputError(
            f"{setting}: the package {package!r} is not installed where corpusmill is. "
            f"For a file beside the recipe, write {package}.py:function."
        )
    patterns = [f"{glob.escape(folder)}/**/*.py" for folder in spec.submodule_search_locations or ()]
    return [Files(pattern, setting) for pattern in patterns or [str(spec.origin)]]
