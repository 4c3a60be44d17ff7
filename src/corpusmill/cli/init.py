"""`corpusmill init`."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from corpusmill.cli.arguments import Encoding, Format
from corpusmill.errors import InputError, writing_to
from corpusmill.text.display import command


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the recipe and its store will live.")],
    source: Annotated[
        list[str],
        typer.Option(metavar="GLOB", help="Your files: a file, a folder, a URL or a quoted glob. May repeat."),
    ],
    expanded: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="LANGUAGES", help="Keep only these, such as en,zh. This needs lid.176.")
    ] = None,
    text_field: Annotated[
        str | None, typer.Option(help="The field that holds the text. Usual names are found.")
    ] = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write a commented recipe for your files."""
    from jinja2 import Environment

    from corpusmill.cli.paths import without_strays

    if expanded:
        raise InputError(f"{expanded[0]} is one argument too many. If the shell expanded a glob, put it in quotes.")
    target = folder / "recipe.yaml"
    if target.exists():
        raise InputError(f"{target} exists already. Edit it, or choose another folder.")
    sources = []
    for given in source:
        patterns, left_out = ([given], "") if format else without_strays(given, target)
        print(left_out, end="")
        sources += [(_seen_from(folder, path), _reading(path, text_field, format, encoding)) for path in patterns]
    templates = Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    recipe = templates.from_string(files("corpusmill.cli").joinpath("recipe.yaml.jinja").read_text("utf-8")).render(
        name=re.sub(r"[^\w.-]+", "-", folder.resolve().name).strip(".-")[:100] or "corpus",
        sources=sources,
        keep=re.findall(r"[\w-]+", keep or ""),
    )
    with writing_to(target):
        folder.mkdir(parents=True, exist_ok=True)
        target.write_text(recipe, encoding="utf-8")
    print(f"Wrote {target}. Run it with `{command('run', target)}`, or in Airflow with `{command('up', target)}`.")


def _reading(pattern: str, text_field: str | None, format: str | None, encoding: str) -> dict[str, Any]:
    """The settings that read these files, where they are not the defaults."""
    from corpusmill.contract.settings import FileSet
    from corpusmill.sources.preview import find_text_field
    from corpusmill.sources.stage import Reading, problem_with

    file_set = FileSet(path=pattern or ".", format=format, encoding=encoding)
    if problem := problem_with(file_set):
        raise InputError(problem)
    try:
        found = find_text_field(pattern, Path.cwd(), text_field, Reading("data", format, encoding=encoding))
    except InputError as error:
        as_options = re.sub(r"`(text_field|format|encoding)`", lambda key: f"--{key[1].replace('_', '-')}", str(error))
        raise InputError(as_options.removeprefix("sources.data: ")) from error
    return file_set.model_dump(exclude_defaults=True, exclude={"path"}) | (
        {} if found == "text" else {"text_field": found}
    )


def _seen_from(folder: Path, path: str) -> str:
    """A recipe's paths are relative to the recipe, and the command line's to the current folder."""
    if "://" in path or Path(path).expanduser().is_absolute():
        return path
    return os.path.relpath(Path.cwd() / path, folder.resolve())
