"""`corpusmill init`."""

import glob
import json
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.errors import InputError
from corpusmill.text.display import command, visible

_ENDING = re.compile(r"\.\w+(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)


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
) -> None:
    """Write a commented recipe for your files."""
    from jinja2 import Environment

    from corpusmill.sources.text_field import find_text_field

    if expanded:
        raise InputError(f"{expanded[0]} is one argument too many. If the shell expanded a glob, put it in quotes.")
    target = folder / "recipe.yaml"
    if target.exists():
        raise InputError(f"{target} exists already. Edit it, or choose another folder.")
    patterns = [pattern for given in source for pattern in _readable(given, folder)]
    templates = Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    recipe = templates.from_string(files("corpusmill.cli").joinpath("recipe.yaml.jinja").read_text("utf-8")).render(
        name=re.sub(r"[^\w.-]+", "-", folder.resolve().name).strip(".-")[:100] or "corpus",
        sources=[(_seen_from(folder, path), find_text_field(path, Path.cwd(), text_field)) for path in patterns],
        keep=re.findall(r"[\w-]+", keep or ""),
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        target.write_text(recipe, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}") from error
    print(f"Wrote {target}. Run it with `{command('run', target)}`, or in Airflow with `{command('up', target)}`.")


def _readable(pattern: str, folder: Path) -> list[str]:
    """A folder or `*` that also holds files of no known format, as the recipe is, becomes a glob for each ending."""
    from corpusmill.sources.formats import format_of
    from corpusmill.store.external import match_local

    wide = str(Path(glob.escape(pattern), "**")) if Path(pattern).expanduser().is_dir() else pattern
    wide += "/*" * wide.endswith("**")
    if "://" in pattern or not wide.endswith("*"):
        return [pattern]
    names = match_local(wide, Path.cwd())
    others = [name for name in names if not format_of(name)]
    holds_recipe = folder.resolve().is_relative_to(Path(pattern.partition("*")[0]).expanduser().resolve())
    endings = {found[0] if (found := _ENDING.search(name)) else "" for name in names if format_of(name)}
    if not endings or "" in endings or not (others or holds_recipe):
        return [pattern]
    if others:
        print(visible(f"Left out {len(others):,} of no known format, such as {others[0]}."))
    return [wide + ending for ending in sorted(endings)]


def _seen_from(folder: Path, path: str) -> str:
    """A recipe's paths are relative to the recipe, and the command line's to the current folder."""
    if "://" in path or Path(path).expanduser().is_absolute():
        return path
    return os.path.relpath(Path.cwd() / path, folder.resolve())
