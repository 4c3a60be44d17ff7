"""The sources and the `contamination` section that `corpusmill audit --benchmark` stands for."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from corpusmill.errors import InputError
from corpusmill.recipe_files import open_versions
from corpusmill.sources.preview import find_text_field
from corpusmill.store.versions import is_release_folder

_QUESTION_FIELDS = ("question", "Question", "prompt", "problem", "query", "input", "instruction", "text")
_OPTION_FIELDS = ("choices", "choices.text", "options")
_OPTION_COLUMNS = ("A", "B", "C", "D")


def documents_of(path: str, recipe: Path | None) -> str:
    """A release's documents, without its ledger and manifest. With a recipe, a name such as web/v3 will do."""
    if recipe and not Path(path).exists() and (versions := open_versions(recipe)).get(path):
        return f"{versions.location(versions.require_documents(path, 'PATH').name)}/documents"
    return str(Path(path, "documents")) if is_release_folder(Path(path)) else path


def section(benchmarks: Mapping[str, str], fields: Sequence[str], semantic: bool, model: str | None) -> dict[str, Any]:
    if model and Path(model).is_dir():
        model = str(Path(model).absolute())
    return {
        "benchmarks": [
            {"name": name, "path": path, "fields": list(fields) or _usual_fields(path)}
            for name, path in benchmarks.items()
        ],
        "semantic": {"models": {"en": model, "zh": model}} if model else semantic,
    }


def _usual_fields(path: str) -> list[str]:
    problems = []

    def present(name: str) -> bool:
        try:
            return bool(find_text_field(path, Path(), name))
        except InputError as error:
            problems.append(str(error))
            return False

    if (question := next(filter(present, _QUESTION_FIELDS), None)) is None:
        message = problems[0].replace("--source", "--benchmark").replace("sources.data", "--benchmark")
        raise InputError(message.replace("`text_field`", "--field"))
    return [question, *filter(present, _OPTION_FIELDS), *takewhile(present, _OPTION_COLUMNS)]
