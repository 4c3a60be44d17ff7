"""The tasks that spread the steps of a stage over Airflow's workers."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from airflow.sdk import Context, SkipMixin

from corpusmill.operators.stage import StageOperator
from corpusmill.pipeline.shares import Plan, plan_shares, run_share
from corpusmill.pipeline.workers import Workers


def plan_id(step: str) -> str:
    return f"{step}.plan"


def share_id(step: str) -> str:
    return f"{step}.share"


class PlanOperator(StageOperator, SkipMixin):
    """Returns a `[share, shares]` pair for each `ShareOperator` of the first of `steps`.

    If that step is too small to share out, this task goes on through the stage, and skips the tasks of each step that
    it passes. So a stage with little to do costs one plan, however many steps it has.
    """

    def __init__(self, *, steps: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = steps

    def execute(self, context: Context) -> list[list[int]]:
        with self.working(context):
            run = self.ready_run(context)
            with Workers(run.recipe.airflow.workers) as workers:
                plan = plan_shares(run, self.stage, self.steps, workers, self.show_progress)
        if plan and plan.step == self.steps[0]:
            self.say(f"{plan.step}: {plan.shares} shares")
            return [[share, plan.shares] for share in range(plan.shares)]
        passed = list(takewhile(lambda step: not plan or step != plan.step, self.steps))
        self.say(f"Too little is new to share out {', '.join(passed)}.")
        self.skip(context["ti"], map(self.dag.get_task, [*map(share_id, passed), *map(plan_id, passed[1:])]))
        return []


class ShareOperator(StageOperator):
    """Computes one share of the step's jobs."""

    operator_extra_links = ()

    def __init__(self, *, step: str, share: list[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.step, self.share = step, share

    def execute(self, context: Context) -> None:
        with self.working(context):
            run, (share, shares) = self.ready_run(context), self.share
            with Workers(run.recipe.airflow.workers) as workers:
                jobs = run_share(run, self.stage, Plan(self.step, shares), share, workers, self.show_progress)
        self.say(f"{self.step}: the {jobs:,} jobs of share {share + 1} of {shares} are in the store")
