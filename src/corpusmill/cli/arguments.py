"""Arguments that several commands take."""

import os
from pathlib import Path
from typing import Annotated

import typer

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe's YAML file.")]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", min=1, help="Processes to use. By default, one for each core.")
]
Format = Annotated[str | None, typer.Option(help="The format, where the files' names do not tell it.")]
Encoding = Annotated[str, typer.Option(help="The encoding of text files.")]


def user_name() -> str:
    """Who to record behind a decision that is typed in."""
    return os.environ.get("USER") or os.environ.get("LOGNAME") or f"user {os.getuid()}"
