"""A recipe's main DAG."""

from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from airflow.sdk import (
    DAG,
    Asset,
    AssetAny,
    AssetOrTimeSchedule,
    BaseNotifier,
    BaseOperator,
    CronTriggerTimetable,
    TaskGroup,
)

from corpusmill.contract.stage import Stage
from corpusmill.dags.form import Form
from corpusmill.errors import InputError
from corpusmill.operators import AnnounceOperator, ApprovalGateOperator, StageOperator, StartOperator
from corpusmill.pipeline.graph import build_pipeline
from corpusmill.recipe import Notifier, Recipe, Schedule, load_recipe

_GROUPS = {
    "score": ("Measure each document", ("heuristics", "perplexity", "quality", "toxicity", "dsir", "contamination")),
    "dedup": ("Remove repeats", ("exact_dedup", "near_dedup", "span_dedup")),
    "tokens": ("Tokenize and pack", ("fit_tokenizer", "tokenize", "pack")),
}
_DOC = """\
### {name}

Builds the corpus that `{file}` describes. Each task reuses what has not changed, so a rerun is cheap.

- **Try a threshold:** trigger with a changed value. The result is a *candidate* unless you tick *publish*;
  the DAG `{name}_promote` makes a candidate the latest release, or rolls back.
- **A gate failed:** its log names the expectation, the files and the fix. Nothing was published.
- **Why was a document dropped?** Open the run's **Report** tab and search for its id or URL.
"""


def recipe_dag(file: Path, **dag_arguments: Any) -> DAG:
    """A task for each stage. `dag_arguments` go to the DAG as they are."""
    file = file.absolute()
    recipe = load_recipe(file)
    graph, form = build_pipeline(recipe, file.parent).graph, Form(recipe)
    arguments = {
        "schedule": _schedule(recipe.schedule),
        "catchup": False,
        "max_active_runs": 1,
        "description": f"Builds the corpus {recipe.name}",
        "doc_md": _DOC.format(name=recipe.name, file=file.name),
        "tags": {"corpusmill"},
        "params": form.params(),
        "default_args": task_defaults(recipe),
    }
    with DAG(recipe.name, **arguments | dag_arguments) as dag:
        groups: dict[str, TaskGroup] = {}
        tasks: dict[str, BaseOperator] = {}
        for name, needs in graph.needs().items():
            with _group_of(name, groups) or nullcontext():
                tasks[name] = _task(graph.stages[name], file, recipe, form)
            tasks[name].set_upstream([tasks[need] for need in needs])
        doc = "Emits the release's Asset event, if this run made a new release."
        tasks["release"] >> AnnounceOperator(recipe_name=recipe.name, doc_md=doc)
    return dag


def _task(stage: Stage, file: Path, recipe: Recipe, form: Form) -> BaseOperator:
    if stage.name == "ingest":
        return StartOperator(recipe=file, options=form.options, doc_md=stage.doc)
    if stage.verdict and recipe.airflow.approval:
        notifiers = [_notifier(notifier) for notifier in recipe.airflow.on_failure]
        return ApprovalGateOperator(stage=stage.name, notifiers=notifiers, doc_md=stage.doc)
    return StageOperator(stage=stage.name, doc_md=stage.doc)


def _group_of(stage: str, groups: dict[str, TaskGroup]) -> TaskGroup | None:
    for name, (tooltip, members) in _GROUPS.items():
        if stage in members or stage.removeprefix("fit_") in members:
            if name not in groups:
                groups[name] = TaskGroup(name, prefix_group_id=False, tooltip=tooltip)
            return groups[name]
    return None


def _schedule(schedule: Schedule | None) -> Any:
    if schedule is None:
        return None
    cron = CronTriggerTimetable(schedule.cron, timezone=schedule.timezone) if schedule.cron else None
    assets = AssetAny(*map(_asset, schedule.assets)) if schedule.assets else None
    return AssetOrTimeSchedule(timetable=cron, assets=assets) if cron and assets else cron or assets


def _asset(name: str) -> Any:
    """A reference, so that it matches the Asset however its own DAG defines it."""
    return Asset.ref(uri=name) if "://" in name else Asset.ref(name=name)


def task_defaults(recipe: Recipe) -> dict[str, Any]:
    return {
        "retries": recipe.airflow.retries,
        "retry_delay": timedelta(seconds=recipe.airflow.retry_seconds),
        "on_failure_callback": [_notifier(notifier) for notifier in recipe.airflow.on_failure],
    }


def _notifier(settings: Notifier) -> BaseNotifier:
    try:
        kind = resolve_name(settings.notifier)
        if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
            raise TypeError("it is not an Airflow notifier")
        return kind(**settings.arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"airflow.on_failure: cannot use {settings.notifier}: {error}") from error
