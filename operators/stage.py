"""The operators that make up a recipe's DAG."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from corpusmill.errors import InputError
from corpusmill.operators.process import RUN_KEY, CorpusmillOperator, started_run
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Approval


class StartOperator(CorpusmillOperator):
    """Starts a run of a recipe and runs its first stage, `ingest`. That fixes the settings and the list of files.

    `options` turns the task's context, such as the trigger form's values, into the run's options.
    """

    def __init__(
        self, *, recipe: Path | str, options: Callable[[Context], RunOptions] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**{"task_id": "ingest", **kwargs})
        self.recipe = Path(recipe)
        self.options = options

    def execute(self, context: Context) -> None:
        with self.failing_for_good(context):
            options = self.options(context) if self.options else RunOptions()
            self.run_stage(start_run(self.recipe, options, context).reference, "ingest")


class StageOperator(CorpusmillOperator):
    """Runs one stage of the run that the task `start` began. Returns the name of any version that it published."""

    def __init__(self, *, stage: str, start: str = "ingest", **kwargs: Any) -> None:
        super().__init__(**{"task_id": stage, **kwargs})
        self.stage = stage
        self.start = start

    def execute(self, context: Context) -> str | None:
        with self.failing_for_good(context):
            return self.run_own_stage(context)

    def run_own_stage(self, context: Context, approval: Approval | None = None) -> str | None:
        run = Run.at(started_run(context, self.start))
        if self.stage not in run.stages:
            raise AirflowSkipException(f"This run has no stage {self.stage}.")
        needs = run.pipeline.graph.needs()[self.stage]
        if missing := [name for name in needs if not (result := run.result(name)) or result.error]:
            raise InputError(
                f"{self.stage} needs {missing[0]}, which has not passed in this run. If the recipe has just changed, "
                "wait until the DAG shows the change, and start a new run."
            )
        self.run_stage(run.reference, self.stage, approval)
        result = run.result(self.stage, reload=True)
        return result.published if result else None


def start_run(recipe: Path, options: RunOptions, context: Context) -> Run:
    task = context["ti"]
    run = Run.start(recipe, options.model_copy(update={"trigger": f"{task.dag_id}/{task.run_id}"}))
    task.xcom_push(RUN_KEY, run.reference.model_dump(mode="json"))
    return run
