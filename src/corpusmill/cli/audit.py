"""`corpusmill audit`."""

import glob
import re
from itertools import count, takewhile
from pathlib import Path, PurePath
from typing import Annotated, Any

import typer

from corpusmill.cli.arguments import Encoding, Format
from corpusmill.errors import InputError


def audit(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, globs or URLs.")],
    pattern: Annotated[list[str] | None, typer.Option(help="An RE2 expression to try as a detector.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="Take `clean` and the detectors from this recipe.")] = None,
    format: Format = None,
    text_field: Annotated[
        list[str] | None, typer.Option(help="The field that holds the text. Usual names are found.")
    ] = None,
    encoding: Encoding = "utf-8",
    sample: Annotated[float, typer.Option(help="Look at this share of the documents.")] = 1,
    examples: Annotated[int, typer.Option(min=0, max=5, help="Snippets to show for each detector.")] = 3,
    workers: Annotated[int, typer.Option(min=1, help="Processes to work in.")] = 1,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Show which of these test items leaked instead.")
    ] = None,
    field: Annotated[list[str] | None, typer.Option(help="A field of the benchmark, the question first.")] = None,
    semantic: Annotated[bool, typer.Option("--semantic", help="Look for rewordings of the items too.")] = False,
    model: Annotated[str | None, typer.Option(help="Look for rewordings with this embedding model.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write each item's evidence here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what the detectors find in any files, what cleaning would fix, and what no detector covers yet."""
    from corpusmill.cli.console import terminal
    from corpusmill.cli.contamination import documents_of, section
    from corpusmill.cli.paths import without_strays
    from corpusmill.pipeline.workers import Workers
    from corpusmill.recipe_files import load_recipe
    from corpusmill.reports import audit as report
    from corpusmill.reports.contamination import audit_benchmarks

    if pattern if benchmark else (field or semantic or model or out):
        raise InputError("--field, --semantic, --model and --out go with --benchmark, and --pattern does not.")
    if benchmark and sample < 1:
        raise InputError("With --benchmark, leave out --sample: an item outside the sample would be listed as clean.")
    patterns = []
    for path in (documents_of(path, recipe) for path in paths):
        readable, left_out = ([path], "") if format else without_strays(path)
        typer.echo(left_out, nl=False, err=True)
        patterns += readable
    reading = {"format": format, "encoding": encoding}
    sources = [
        {"name": name, "path": path, "text_field": text_field or _usual_field(path, format, encoding), **reading}
        for name, path in _named(patterns).items()
    ]
    own: dict[str, Any] = load_recipe(recipe).model_dump(mode="json", include={"clean", "gates"}) if recipe else {}
    if benchmark:
        sections = {"sources": sources, "clean": own.get("clean") or {}}
        sections["contamination"] = section(_named(benchmark), field or (), semantic, model)
        with Workers(workers if workers > 1 else 0) as pool, terminal() as progress:
            leaks = audit_benchmarks(sections, pool, progress)
        if out:
            leaks.write(out)
        typer.echo(leaks.as_json() if as_json else "\n".join(leaks.lines(examples)))
        return
    gates = own.get("gates", {})
    trials = [{"name": f"pattern_{i}", "pattern": expression} for i, expression in enumerate(pattern or (), start=1)]
    gates["detectors"] = [*gates.get("detectors", ()), *trials]
    with Workers(workers if workers > 1 else 0) as pool, terminal() as progress:
        found = report.audit(
            sources, {"clean": own.get("clean") or {}, "gates": gates, "sample": sample}, pool, progress
        )
    typer.echo(found.model_dump_json() if as_json else report.describe_audit(found, examples))


def _usual_field(path: str, format: str | None, encoding: str) -> str:
    from corpusmill.sources.preview import find_text_field
    from corpusmill.sources.stage import Reading

    try:
        return find_text_field(path, Path(), None, Reading("data", format, encoding=encoding))
    except (InputError, LookupError):  # The audit itself then says what is wrong.
        return "text"


def _named(paths: list[str]) -> dict[str, str]:
    """Each path is a source, named after its last part that is no glob."""
    named: dict[str, str] = {}
    for path in paths:
        whole = path if "://" in path else str(Path(path).expanduser().absolute())
        last = PurePath(*takewhile(lambda part: not glob.has_magic(part), PurePath(whole).parts)).name
        stem = re.sub(r"[^\w-]+", "_", last.partition(".")[0]).lstrip("-")[:80] or "files"
        named[next(name for i in count(1) if (name := f"{stem}-{i}" if i > 1 else stem) not in named)] = whole
    return named
