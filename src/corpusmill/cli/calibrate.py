"""`corpusmill calibrate`."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from corpusmill.cli.arguments import RecipeFile
from corpusmill.errors import InputError


def calibrate(
    recipe: RecipeFile,
    score: Annotated[str | None, typer.Argument(help="A numeric ledger column. Without it, they are listed.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The threshold to try. By default, the recipe's.")] = None,
    keep: Annotated[float | None, typer.Option(min=0, max=1, help="Try the one that keeps this share.")] = None,
    better: Annotated[Literal["high", "low"] | None, typer.Option(help="The end of the scale to keep.")] = None,
    language: Annotated[str | None, typer.Option(help="Look at this language alone.")] = None,
    examples: Annotated[int, typer.Option(min=0, help="Documents to show on each side.")] = 3,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the histogram to a .png, .svg or .pdf.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="Propose a threshold from these labels.")] = None,
    by: Annotated[
        Literal["uid", "text", "id", "url"] | None, typer.Option(help="The labels' column that names the document.")
    ] = None,
    label_field: Annotated[str | None, typer.Option(help="The labels' column that holds the label.")] = None,
    keep_label: Annotated[list[str] | None, typer.Option(help="A label that means keep. May be repeated.")] = None,
    encoding: Annotated[str, typer.Option(help="The labels' encoding.")] = "utf-8",
) -> None:
    """Show a score's distribution and what a threshold would keep, or propose one from labels."""
    from corpusmill.reports.calibrate.labels import LabelFile
    from corpusmill.reports.calibrate.report import Calibration, Request
    from corpusmill.reports.calibrate.scores import Scores, numeric_scores
    from corpusmill.reports.shards import Shards, last_run

    if threshold is not None and (keep is not None or not math.isfinite(threshold)):
        raise InputError("Give one number as --threshold, or a share as --keep, and not both.")
    if keep is not None and not keep > 0:
        raise InputError("--keep must be above 0.")
    shards = Shards(last_run(recipe, curating=True))
    if score is None:
        print("\n".join(numeric_scores(shards)) or "The last run has no scores.")
        return
    label_file = LabelFile(labels, by, label_field, keep_label or (), encoding) if labels else None
    calibration = Calibration(Scores(shards, score), Request(threshold, keep, better, language, label_file))
    print("\n".join(calibration.lines(examples)))
    if plot:
        from corpusmill.reports.charts import save

        save(calibration.chart(), plot)
        print(f"\nWrote {plot}")
