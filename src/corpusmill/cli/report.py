"""`corpusmill report`."""

from pathlib import Path
from typing import Annotated

import typer

from corpusmill.cli.arguments import RecipeFile
from corpusmill.errors import writing_to


def report(
    recipe: RecipeFile,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    items: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write the evidence on each benchmark item here.")
    ] = None,
    release: Annotated[str | None, typer.Option(help="A version such as v3. By default, the last run.")] = None,
) -> None:
    """Write the last run's report, passed or failed, as one HTML file that works offline."""
    from corpusmill.reports.pages.render import report_page
    from corpusmill.reports.shards import last_run

    run = last_run(recipe, release)
    page = report_page(run)
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(page, encoding="utf-8")
    print(f"Wrote {out}")
    if items:
        from corpusmill.reports.contamination import Contamination

        Contamination.of(run).write(items)
        print(f"Wrote {items / 'items.jsonl'} and {items / 'benchmarks.json'}")
