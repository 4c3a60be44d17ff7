"""`corpusmill run`."""

import json
import logging
from typing import Annotated

import typer

from corpusmill.cli.arguments import RecipeFile, WorkerCount, user_name
from corpusmill.errors import GateFailed
from corpusmill.text.display import command

log = logging.getLogger(__name__)


def run(
    recipe: RecipeFile,
    workers: WorkerCount = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting for this run. The result is a candidate."),
    ] = None,
    publish: Annotated[bool, typer.Option("--publish", help="Make a release in spite of --set.")] = False,
    accept_drift: Annotated[
        str | None, typer.Option(metavar="REASON", help="Publish even if the corpus drifted from the latest release.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Run a recipe on this machine, without Airflow."""
    from corpusmill.cli.console import terminal
    from corpusmill.pipeline.engine import run_stage
    from corpusmill.pipeline.results import RunOptions
    from corpusmill.pipeline.run import Run
    from corpusmill.pipeline.workers import Workers
    from corpusmill.recipe_files import parse_override
    from corpusmill.reports.summary import run_as_json, run_summary, stage_summary
    from corpusmill.store.versions import Approval

    run: Run | None = None
    error = None
    try:
        options = RunOptions(
            overrides=dict(map(parse_override, overrides or ())),
            publish=publish,
            accept_drift=Approval(of="drift", by=user_name(), reason=accept_drift) if accept_drift else None,
        )
        run = Run.start(recipe, options)
        with terminal() as progress, Workers(workers) as pool:
            for stage in run.stages:
                log.info("%s", stage_summary(run, run_stage(run, stage, pool, progress)))
    except BaseException as failure:
        error = str(failure) or type(failure).__name__
        if isinstance(failure, GateFailed):
            raise GateFailed(f"{failure}\n  Report: {command('report', recipe, '--out', 'report.html')}") from failure
        raise
    finally:
        if as_json:
            print(json.dumps(run_as_json(run, error)))
    if not as_json:
        print(f"\n{run_summary(run)}")
