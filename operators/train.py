"""Training outside a recipe's own run: on a release that already exists, or on variants of the recipe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from airflow.sdk import Context

from corpusmill.operators.process import CorpusmillOperator
from corpusmill.operators.stage import start_run
from corpusmill.pipeline.results import RunOptions
from corpusmill.tasks.messages import AblationRequest


class TrainOperator(CorpusmillOperator):
    """Tokenizes, packs and trains on a pinned release such as `web/v3`, gates included. Returns the model's name.

    The recipe gives the store and the sections `tokenize` and `train`; `overrides` changes them as `--set` does.
    """

    template_fields = ("release", "overrides")

    def __init__(
        self, *, recipe: Path | str, release: str, overrides: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.recipe, self.release, self.overrides = Path(recipe), release, overrides or {}

    def execute(self, context: Context) -> str | None:
        with self.failing_for_good(context):
            run = start_run(self.recipe, RunOptions(overrides=self.overrides, from_release=self.release), context)
            for stage in run.stages:
                self.run_stage(run.reference, stage)
            return run.results()[-1].published


class AblateOperator(CorpusmillOperator):
    """As `corpusmill ablate`. The result is in the log, and with its plot in the store's folder `ablations`."""

    template_fields = ("variants", "seeds")
    operator_extra_links = ()

    def __init__(
        self,
        *,
        recipe: Path | str,
        variants: Sequence[str] = ("raw",),
        seeds: int | str = 3,
        held_out: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"task_id": "ablate", **kwargs})
        self.recipe, self.variants, self.seeds, self.held_out = Path(recipe), variants, seeds, held_out

    def execute(self, context: Context) -> None:
        request = AblationRequest(
            recipe_file=self.recipe.absolute(), variants=self.variants, seeds=self.seeds, held_out=self.held_out
        )
        with self.failing_for_good(context):
            self.run_process(request)
