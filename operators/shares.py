"""The tasks that spread one step of a stage over Airflow's workers."""

from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from corpusmill.operators.stage import StageOperator
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.shares import plan_shares, run_share
from corpusmill.pipeline.workers import Workers


class _StepOperator(StageOperator):
    operator_extra_links = ()

    def __init__(self, *, step: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.step = step

    def ready_run(self, context: Context) -> Run:
        run = super().ready_run(context)
        if run.step(self.step) is None:
            raise AirflowSkipException(f"This run has no step {self.step}.")
        return run


class PlanOperator(_StepOperator):
    """Runs the stage up to the step. Returns a `[share, shares]` pair for each `ShareOperator` that is worth a task."""

    def execute(self, context: Context) -> list[list[int]]:
        with self.failing_for_good(context):
            run = self.ready_run(context)
            with Workers(run.recipe.airflow.workers) as workers:
                shares = plan_shares(run, self.stage, self.step, workers, self.show_progress)
        self.say(f"{self.step}: {shares} shares" if shares else f"{self.step}: too little is new to share it out")
        return [[share, shares] for share in range(shares)]


class ShareOperator(_StepOperator):
    """Computes one share of the step's jobs."""

    def __init__(self, *, share: list[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.share = share

    def execute(self, context: Context) -> None:
        with self.failing_for_good(context):
            run, (share, shares) = self.ready_run(context), self.share
            with Workers(run.recipe.airflow.workers) as workers:
                jobs = run_share(run, self.stage, self.step, share, shares, workers, self.show_progress)
        self.say(f"{self.step}: the {jobs:,} jobs of share {share + 1} of {shares} are in the store")
