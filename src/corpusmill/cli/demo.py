"""`corpusmill demo`."""

import json
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.cli.generate import generate
from corpusmill.errors import GateFailed, InputError
from corpusmill.text.display import aligned, command

_FOLDER = Path("demo")


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put the sample and the results.")] = _FOLDER,
) -> None:
    """Run every stage on a small English and Chinese sample, as a real Airflow DAG. It downloads nothing."""
    from corpusmill.cli.airflow import LocalAirflow
    from corpusmill.pipeline.run import Run
    from corpusmill.recipe_files import open_versions
    from corpusmill.reports.summary import model_sample, run_summary, stage_summary
    from corpusmill.sample import write_sample

    recipe = write_sample(folder)
    versions = open_versions(recipe)
    runs = f"runs/{versions.recipe_name}"
    earlier = set(versions.store.children(runs))
    airflow = LocalAirflow(folder / ".airflow", [recipe])
    print(f"Running {recipe} in Airflow. Its text was written for corpusmill, with faults planted in it.", flush=True)
    airflow.migrate()
    can_train = find_spec("torch") is not None
    run: Run | None = None
    shown: set[str] = set()
    options = json.dumps({} if can_train else {"train": False})
    with airflow.command("dags", "test", versions.recipe_name, "--conf", options) as dag:
        while dag.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                dag.wait(0.5)
            if run is None and (new := set(versions.store.children(runs)) - earlier):
                run = Run.open(versions.store, versions.recipe_name, min(new))
            for result in run.results() if run else ():
                if run and result.name not in shown and not result.error:
                    shown.add(result.name)
                    print(f"  {stage_summary(run, result).splitlines()[0]}", flush=True)
    if run is None or dag.returncode:
        failed = next((result for result in run.results() if result.error), None) if run else None
        message = f"{failed.error if failed else 'The DAG failed.'}\nAirflow's log: {airflow.log_file('dags')}"
        raise GateFailed(message) if failed and failed.verdict else InputError(message)
    print(f"\n{run_summary(run)}")
    if sample := model_sample(run):
        print("And one in the other language:", end="\n  ")
        generate(recipe, prompt="从前" if sample.isascii() else "Once there was")
    elif not can_train:
        print("\nTraining was skipped: it needs PyTorch, which comes with the extra `train`.")
    next_steps = [
        (command("explain", recipe, "en-copy-edited"), "why was it dropped?"),
        (command("report", recipe), "the run's report, as a web page"),
        (command("up", folder), "the Airflow UI"),
    ]
    print("\nNext:", *aligned(next_steps), sep="\n  ")
