"""The operators that make up a recipe's DAG."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from corpusmill.errors import InputError
from corpusmill.operators.base import CorpusmillOperator
from corpusmill.pipeline.results import RunOptions, RunReference
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Approval

RUN_KEY = "corpusmill_run"
"""The XCom key of a run's reference."""


class StartOperator(CorpusmillOperator):
    """Starts a run of a recipe, which fixes its settings, and unless told otherwise runs its first stage.

    `options` turns the task's context, such as the trigger form's values, into the run's options.
    """

    def __init__(
        self,
        *,
        recipe: Path | str,
        options: Callable[[Context], RunOptions] | None = None,
        ingest: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"task_id": "ingest" if ingest else "start", **kwargs})
        self.recipe, self.options, self.ingest = Path(recipe), options, ingest

    def execute(self, context: Context) -> None:
        with self.working(context):
            run = start_run(self.recipe, self.options(context) if self.options else RunOptions(), context)
            if self.ingest:
                self.run_stage(run, "ingest")


class StageOperator(CorpusmillOperator):
    """Runs one stage of the run that the task `start` began. Returns the name of any version that it published."""

    def __init__(self, *, stage: str, start: str = "ingest", **kwargs: Any) -> None:
        super().__init__(**{"task_id": stage, **kwargs})
        self.stage = stage
        self.start = start

    def execute(self, context: Context) -> Any:
        with self.working(context):
            return self.run_own_stage(context)

    def run_own_stage(self, context: Context, approval: Approval | None = None) -> str | None:
        return self.run_stage(self.ready_run(context), self.stage, approval).published

    def ready_run(self, context: Context) -> Run:
        run = started_run(context, self.start)
        if self.stage not in run.stages:
            raise AirflowSkipException(f"This run has no stage {self.stage}.")
        needs = run.pipeline.graph.needs()[self.stage]
        if missing := [name for name in needs if not (result := run.result(name)) or result.error]:
            raise InputError(
                f"{self.stage} needs {missing[0]}, which has not passed in this run. If the recipe has just changed, "
                "wait until the DAG shows the change, and start a new run."
            )
        return run


def start_run(recipe: Path, options: RunOptions, context: Context) -> Run:
    task = context["ti"]
    run = Run.start(recipe, options.model_copy(update={"trigger": f"{task.dag_id}/{task.run_id}"}))
    reference = run.reference.model_copy(update={"connection": getattr(context["task"], "connection", None)})
    task.xcom_push(RUN_KEY, reference.model_dump(mode="json"))
    return run


def started_run(context: Context, task_id: str) -> Run:
    reference: Any = context["ti"].xcom_pull(task_ids=task_id, key=RUN_KEY, map_indexes=-1)
    if reference is None:
        raise InputError(f"The task {task_id} has not started a run. Clear it, together with the tasks after it.")
    return Run.at(RunReference.model_validate(reference))
