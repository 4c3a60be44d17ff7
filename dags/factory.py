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
    chain,
)

from corpusmill.contract.stage import Stage
from corpusmill.dags.form import Form
from corpusmill.errors import InputError
from corpusmill.operators import (
    AnnounceOperator,
    ApprovalGateOperator,
    PlanOperator,
    ShareOperator,
    StageOperator,
    StartOperator,
)
from corpusmill.operators.shares import plan_id, share_id
from corpusmill.pipeline.graph import build_pipeline
from corpusmill.pipeline.shares import shared_steps
from corpusmill.recipe import Notifier, Recipe, Schedule
from corpusmill.recipe_files import load_recipe

_GROUPS = {
    "score": (
        "Measure each document",
        ("heuristics", "perplexity", "quality", "toxicity", "dsir", "custom", "contamination"),
    ),
    "dedup": ("Remove repeats", ("exact_dedup", "near_dedup", "span_dedup")),
    "tokens": ("Tokenize and pack", ("fit_tokenizer", "tokenize", "pack")),
}
_START = "Starts the run, which fixes its settings."
_PLAN = "Decides how many tasks the step's missing jobs are worth. It does small steps itself, and skips their tasks."
_SHARE = "Computes a share of the step's jobs. It is skipped where there is too little to share out."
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
    spread = recipe.max_tasks > 1
    # A step with too little to share out skips its mapped task, and what follows must run all the same.
    spreading = {"start": "start", "trigger_rule": "none_failed"} if spread else {}
    arguments = {
        "schedule": _schedule(recipe.schedule),
        "catchup": False,
        "max_active_runs": 1,
        "max_active_tasks": max(recipe.max_tasks, 16),
        "description": f"Builds the corpus {recipe.name}",
        "doc_md": _DOC.format(name=recipe.name, file=file.name),
        "tags": {"corpusmill"},
        "params": form.params(),
        "default_args": task_defaults(recipe) | spreading,
    }
    with DAG(recipe.name, **arguments | dag_arguments) as dag:
        groups: dict[str, TaskGroup] = {}
        tasks: dict[str, BaseOperator] = {}
        start = [StartOperator(recipe=file, options=form.options, ingest=False, doc_md=_START)] if spread else []
        for name, needs in graph.needs().items():
            stage = graph.stages[name]
            with _group_of(name, groups) or nullcontext():
                sharing = _sharing(stage) if spread else []
                tasks[name] = _task(stage, file, recipe, form)
            chain([tasks[need] for need in needs] or start, *sharing, tasks[name])
        doc = "Emits the release's Asset event, if this run made a new release."
        tasks["release"] >> AnnounceOperator(recipe_name=recipe.name, doc_md=doc)
    return dag


def _task(stage: Stage, file: Path, recipe: Recipe, form: Form) -> BaseOperator:
    if stage.name == "ingest" and recipe.max_tasks == 1:
        return StartOperator(recipe=file, options=form.options, doc_md=stage.doc)
    if stage.verdict and recipe.airflow.approval:
        notifiers = [_notifier(notifier) for notifier in recipe.airflow.on_failure]
        return ApprovalGateOperator(stage=stage.name, notifiers=notifiers, doc_md=stage.doc)
    return StageOperator(stage=stage.name, doc_md=stage.doc)


def _sharing(stage: Stage) -> list[Any]:
    """For each step that grows with the corpus, a task that plans its shares and a mapped one that computes them."""
    tasks: list[Any] = []
    if steps := shared_steps(stage):
        with TaskGroup(f"{stage.name}_shares", prefix_group_id=False, tooltip=f"Spreads {stage.name} over the workers"):
            for position, step in enumerate(steps):
                plan = PlanOperator(task_id=plan_id(step), stage=stage.name, steps=steps[position:], doc_md=_PLAN)
                shares = ShareOperator.partial(task_id=share_id(step), stage=stage.name, step=step, doc_md=_SHARE)
                tasks += [plan, shares.expand(share=plan.output)]
    return tasks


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
        "connection": recipe.airflow.connection,
        "retries": recipe.airflow.retries,
        "retry_delay": timedelta(seconds=recipe.airflow.retry_seconds),
        "on_failure_callback": [_notifier(notifier) for notifier in recipe.airflow.on_failure],
    }


def _notifier(settings: Notifier) -> BaseNotifier:
    try:
        kind = resolve_name(settings.notifier)
        if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
            raise TypeError("it is not an Airflow notifier")
        arguments: dict[str, Any] = settings.arguments
        return kind(**arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"airflow.on_failure: cannot use {settings.notifier}: {error}") from error
