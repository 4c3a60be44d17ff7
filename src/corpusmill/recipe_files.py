"""Finding and reading recipe files, with overrides, and wording what is wrong with them."""

import copy
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from corpusmill.errors import InputError
from corpusmill.recipe import Recipe
from corpusmill.store.versions import Versions

RECIPES_VARIABLE = "CORPUSMILL_RECIPES"

# Editors, chat windows and Chinese keyboards leave these, and YAML's own error would point past them.
_LOOK_ALIKES = {
    "\t": "a tab where YAML needs spaces",
    "\xa0": "a no-break space where YAML needs a plain one",
    "\u3000": "a full-width space where YAML needs a plain one",
    "：": "a full-width colon where YAML needs `: `",
}
_LOOKS_LIKE_SYNTAX = re.compile(r" *\t(?=\s*\w)|[ -]*(?:\w+:)?[\xa0\u3000]|[ -]*\w+：")


def read_settings(file: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The file's settings with the overrides applied, not yet validated."""
    try:
        content = file.read_bytes()
        settings = YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {file}: {error.strerror}") from error
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {_describe_yaml(error, content)}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{file} must hold settings such as `name:` and `sources:`. `corpusmill init` writes some.")
    for key, value in overrides.items():
        settings = _overridden(settings, key.split("."), value, key)
    return dict(settings)


def validate(settings: Mapping[str, Any], file: Path) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, settings) for problem in error.errors())
        raise InputError("\n".join(f"{file.name}: {problem}" for problem in problems)) from error


def load_recipe(file: Path) -> Recipe:
    return validate(read_settings(file, {}), file)


def find_recipes(places: Iterable[Path]) -> list[Path]:
    """The named files, and the YAML files directly in the named folders that look like recipes."""
    files: list[Path] = []
    for place in (place.absolute() for place in places):
        inside = sorted(file for file in place.glob("[!.]*") if file.suffix in (".yaml", ".yml") and file.is_file())
        files += [file for file in inside if b"source" in file.read_bytes()] if place.is_dir() else [place]
    return list(dict.fromkeys(files))


def open_versions(file: Path) -> Versions:
    recipe = load_recipe(file)
    return Versions(recipe.open_store(file.absolute().parent), recipe.name)


def parse_override(assignment: str) -> tuple[str, Any]:
    """`quality.min_score=0.6` as a key and a value, which is read as YAML."""
    key, equals, value = assignment.partition("=")
    if not (key.strip() and equals and value.strip()):
        raise InputError(f"--set {assignment}: write it as key=value, such as quality.min_score=0.6")
    try:
        return key.strip(), YAML(typ="safe", pure=True).load(value)
    except YAMLError as error:
        raise InputError(f"--set {assignment}: the value is not valid YAML; put it in quotes") from error


def _overridden(node: Any, path: list[str], value: Any, key: str) -> Any:
    """A changed copy, since a YAML alias may share the node with another section."""
    if not path:
        return value
    node = {} if node is None or isinstance(node, bool) else copy.copy(node)
    if isinstance(node, dict):
        node[path[0]] = _overridden(node.get(path[0]), path[1:], value, key)
    elif isinstance(node, list) and path[0].isdecimal() and int(path[0]) < len(node):
        node[int(path[0])] = _overridden(node[int(path[0])], path[1:], value, key)
    else:
        raise InputError(f"Cannot set {key}: the recipe has no {path[0]!r} there.")
    return node


def _describe(problem: ErrorDetails, settings: Any) -> str:
    # pydantic's location also names the members of unions, which the user never typed.
    path: list[str] = []
    for part in problem["loc"]:
        in_list = isinstance(settings, list) and isinstance(part, int)
        if in_list or (isinstance(settings, Mapping) and part in settings):
            settings = settings[part]
            path.append(str(part))
    if problem["type"] == "missing":
        return f"{'.'.join([*path, str(problem['loc'][-1])])} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "Input should be a mapping such as {key: value}"
    if problem["type"] == "string_pattern_mismatch" and problem["ctx"]["pattern"].startswith(r"^\w"):
        message = "Input should be letters and digits, with `_`, `-` or `.` between them"
    if problem["type"] != "value_error":
        message += f", not {problem['input']!r}"
    return f"{'.'.join(path)}: {message}" if path else message


def _describe_yaml(error: YAMLError, content: bytes) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{str(error).splitlines()[0]}. Save it as UTF-8."
    for number, line in enumerate(content.decode(errors="replace").splitlines()[: mark.line + 1], start=1):
        if found := _LOOKS_LIKE_SYNTAX.match(line):
            return f"line {number} has {_LOOK_ALIKES[found[0][-1]]}."
    problem = re.sub(r'(?s)(duplicate key ".*?") with value .*', r"\1. Merge the two.", getattr(error, "problem", ""))
    return f"line {mark.line + 1}, column {mark.column + 1}: {problem}"
