"""`corpusmill up`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.errors import InputError


def up(
    recipes: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Recipes, or folders of them. By default, this folder or else demo/."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port, on 127.0.0.1.")] = 8080,
    home: Annotated[
        Path | None, typer.Option(help="Airflow's own files. By default, .airflow beside the first recipe.")
    ] = None,
) -> None:
    """Start Airflow on this machine, with a DAG for each recipe. Ctrl-C stops it."""
    from corpusmill.cli.airflow import USER, LocalAirflow
    from corpusmill.recipe_files import find_recipes

    places = recipes or [Path() if find_recipes([Path()]) or not Path("demo").is_dir() else Path("demo")]
    found = find_recipes(places)
    if not found:
        raise InputError("There is no recipe here. Name one, or make one with `corpusmill init` or `corpusmill demo`.")
    airflow = LocalAirflow(home or found[0].parent / ".airflow", places, port)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    print(f"Starting Airflow for {', '.join(file.name for file in found)}. Its logs are in {airflow.home}", flush=True)
    with suppress(KeyboardInterrupt), airflow.serving():
        print(f"\n  Address:   {airflow.url}\n  Username:  {USER}\n  Password:  {airflow.password}\n", flush=True)
        print("Airflow is ready. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(1)
            airflow.check_services()
    print("Airflow has stopped.")
