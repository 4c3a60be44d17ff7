"""`corpusmill demo`."""

import shutil
import subprocess
from contextlib import suppress
from importlib.resources import as_file, files
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.errors import GateFailed, InputError


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put the sample and the results.")] = Path(
        "demo"
    ),
) -> None:
    """Run every stage on a small English and Chinese sample, as a real Airflow DAG. It downloads nothing."""
    from corpusmill.cli.airflow import LocalAirflow
    from corpusmill.pipeline.run import Run
    from corpusmill.recipe import open_versions
    from corpusmill.reports.summary import run_summary, stage_summary

    recipe = _copy_sample(folder)
    versions = open_versions(recipe)
    earlier = set(versions.store.children(f"runs/{versions.recipe_name}"))
    airflow = LocalAirflow(folder / ".airflow", [recipe])
    print(f"Running {recipe} in Airflow. The first run also compiles the kernels.", flush=True)
    airflow.migrate()
    can_train = find_spec("torch") is not None
    run: Run | None = None
    shown: set[str] = set()
    with airflow.command(
        "dags", "test", versions.recipe_name, "--conf", "{}" if can_train else '{"train": false}'
    ) as dag:
        while dag.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                dag.wait(0.5)
            if run is None and (new := set(versions.store.children(f"runs/{versions.recipe_name}")) - earlier):
                run = Run.open(versions.store, versions.recipe_name, min(new))
            for result in run.results() if run else ():
                if run and result.name not in shown and not result.error:
                    shown.add(result.name)
                    print(stage_summary(run, result).partition("\n")[0], flush=True)
    if run is None or dag.returncode:
        failed = next((result for result in run.results() if result.error), None) if run else None
        message = f"{failed.error if failed else 'The DAG failed.'}\nAirflow's log: {airflow.log_file('dags')}"
        raise GateFailed(message) if failed and failed.verdict else InputError(message)
    print(f"\n{run_summary(run)}\n")
    if not can_train:
        print("Training was skipped: it needs PyTorch, which comes with the extra `train`.")
    print(f"Next:  corpusmill explain {recipe} en-copy-edited     why was it dropped?")
    print(f"       corpusmill up {folder}     the Airflow UI")


def _copy_sample(folder: Path) -> Path:
    """A second demo in the same folder keeps the user's edits."""
    recipe = folder / "demo.yaml"
    if not recipe.exists():
        with as_file(files("corpusmill") / "sample") as sample:
            targets = {file: folder / file.relative_to(sample) for file in sorted(sample.rglob("*")) if file.is_file()}
            if taken := next((target for target in targets.values() if target.exists()), None):
                raise InputError(f"The demo would overwrite {taken}. Name another folder.")
            for file, target in targets.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    return recipe
