"""`corpusmill ablate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.cli.arguments import RecipeFile, WorkerCount

log = logging.getLogger(__name__)

_VARIANT_HELP = "`raw` (the default), or changes such as 'loose: quality.min_score=0.2 near_dedup=false'. Repeatable."
_HELD_OUT_HELP = "Files to score on. By default, the recipe's own validation documents. Repeatable."


def ablate(
    recipe: RecipeFile,
    variants: Annotated[list[str] | None, typer.Option("--variant", metavar="CHANGES", help=_VARIANT_HELP)] = None,
    held_out: Annotated[list[str] | None, typer.Option(metavar="GLOB", help=_HELD_OUT_HELP)] = None,
    held_out_bytes: Annotated[int, typer.Option(min=1, help="How much of that text to score on.")] = 200_000,
    seeds: Annotated[int, typer.Option(min=2, max=100, help="Models to train on each variant.")] = 3,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting for every variant.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where to write the plot: .svg, .png or .pdf.")] = Path("ablation.svg"),
    workers: WorkerCount = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Train the same model on a recipe and on variants of it, and say whether they differ."""
    from corpusmill.cli.console import terminal
    from corpusmill.pipeline import ablation
    from corpusmill.pipeline.workers import Workers
    from corpusmill.recipe_files import parse_override
    from corpusmill.reports import ablation as report
    from corpusmill.reports import charts

    wanted = ablation.Ablation(
        variants=variants or ["raw"],
        seeds=seeds,
        held_out=[path if "://" in path else str(Path(path).expanduser().absolute()) for path in held_out or ()],
        held_out_bytes=held_out_bytes,
        overrides=dict(map(parse_override, overrides or ())),
    )
    with terminal() as progress, Workers(workers) as pool:
        result = ablation.ablate(recipe, wanted, pool, progress)
        print(report.as_json(result) if as_json else report.as_text(result))
        charts.save(report.as_chart(result), out)
        log.info("Plot: %s", out)
