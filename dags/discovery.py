"""From recipe files to DAGs, in such a way that one broken recipe leaves the others alone."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

from corpusmill.dags.companions import companion_dags
from corpusmill.dags.factory import recipe_dag
from corpusmill.errors import InputError
from corpusmill.recipe_files import RECIPES_VARIABLE, find_recipes, load_recipe
from corpusmill.text.display import shortened, visible


def configured_recipes() -> list[Path]:
    """The files and folders in CORPUSMILL_RECIPES, which are separated as in PATH."""
    return [Path(place) for place in os.environ.get(RECIPES_VARIABLE, "").split(os.pathsep) if place]


def recipe_dags(places: Iterable[Path]) -> Iterator[DAG]:
    taken: dict[str, Path] = {}
    broken: dict[Path, Exception] = {}
    for file in find_recipes(places):
        try:
            recipe = load_recipe(file)
            # Or Airflow would also collect a DAG that is refused here, and might prefer it to the one of that name.
            dags = [recipe_dag(file, auto_register=False), *companion_dags(file, recipe)]
            if clash := next((dag.dag_id for dag in dags if dag.dag_id in taken), None):
                raise InputError(f"{file.name}: {taken[clash].name} already makes a DAG named {clash}. Change `name`.")
        except Exception as error:  # An exception that left this file would take every DAG in it along.
            broken[file] = error
            continue
        taken.update({dag.dag_id: file for dag in dags})
        yield from dags
    for file, problem in broken.items():
        dag_id = _declared_name(file)
        while dag_id in taken:
            dag_id += "_broken"
        taken[dag_id] = file
        yield _broken_dag(dag_id, file, problem)


def _declared_name(file: Path) -> str:
    """Under its own name, a broken recipe stays where its users look for it."""
    text = file.read_text(encoding="utf-8-sig", errors="replace") if os.access(file, os.R_OK) else ""
    declared = re.search(r"""^name: *["']?([\w.-]{1,100})""", text, re.MULTILINE)
    return declared[1] if declared else re.sub(r"[^\w.-]+", "_", file.stem)


def _broken_dag(dag_id: str, file: Path, problem: Exception) -> DAG:
    """It fails daily, since a refresh that silently stopped would go unnoticed."""
    message = visible(str(problem), keep_lines=True)
    doc = "### This recipe is broken\n\n" + textwrap.indent(f"{file}\n\n{message}", "    ")
    # The name is all that the list of DAGs shows.
    name = shortened(f"{dag_id} is broken: {message}".partition("\n")[0], 200)
    with DAG(dag_id, dag_display_name=name, schedule="@daily", doc_md=doc, tags={"corpusmill", "broken"}) as dag:

        @task(doc_md=doc)
        def recipe_is_broken() -> None:
            raise AirflowFailException(message)

        recipe_is_broken()
    return dag
