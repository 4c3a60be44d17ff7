"""The `corpusmill` command. Commands import what they need when they run, so that `--help` is quick."""

import sys
import traceback
from typing import Annotated

import typer

from corpusmill.cli import (
    ablate,
    audit,
    calibrate,
    check,
    demo,
    explain,
    generate,
    init,
    releases,
    report,
    run,
    trace,
    up,
)
from corpusmill.errors import GateFailed, InputError, PassingFault
from corpusmill.text.display import visible

app = typer.Typer(
    help="Turn raw text into a training corpus that you can trust. Start with `corpusmill demo` or `corpusmill init`.",
    epilog="Exit status: 0 done, 1 a gate failed, 2 a bad recipe or input, 3 any other failure.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    init.init,
    check.check,
    run.run,
    up.up,
    audit.audit,
    calibrate.calibrate,
    explain.explain,
    report.report,
    releases.releases,
    releases.diff,
    releases.promote,
    releases.export,
    releases.verify,
    releases.gc,
    trace.trace,
    generate.generate,
    ablate.ablate,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        from importlib import metadata

        print(f"corpusmill {metadata.version('corpusmill')}")
        raise typer.Exit


def main() -> None:
    try:
        app(prog_name="corpusmill")
    except (GateFailed, InputError, PassingFault) as error:
        print(visible(str(error), keep_lines=True), file=sys.stderr)
        sys.exit(1 if isinstance(error, GateFailed) else 2 if isinstance(error, InputError) else 3)
    except Exception:
        print(visible(traceback.format_exc(), keep_lines=True), file=sys.stderr)
        sys.exit(3)
