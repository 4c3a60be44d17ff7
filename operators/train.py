"""Training outside a recipe's own run: on a release that already exists, or on variants of the recipe."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import Context

from corpusmill.operators.base import CorpusmillOperator
from corpusmill.operators.stage import start_run
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.workers import Workers
from corpusmill.recipe_files import load_recipe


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
        with self.working(context):
            run = start_run(self.recipe, RunOptions(overrides=self.overrides, from_release=self.release), context)
            for stage in run.stages:
                self.run_stage(run, stage)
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
        # These import Numba and Matplotlib, which parsing a DAG must not.
        from corpusmill.pipeline.ablation import Ablation, ablate
        from corpusmill.reports.ablation import as_chart, as_text
        from corpusmill.reports.charts import svg

        with self.working(context):
            file = self.recipe.absolute()
            recipe = load_recipe(file)
            ablation = Ablation(variants=self.variants, seeds=int(self.seeds), held_out=self.held_out)
            with Workers(recipe.airflow.workers) as workers:
                result = ablate(file, ablation, workers, self.show_progress)
            store, name = recipe.open_store(file.parent), f"ablations/{recipe.name}/{datetime.now(UTC):%Y%m%dT%H%M%S}"
            store.write(f"{name}.json", result.model_dump_json(indent=1))
            store.write(f"{name}.svg", svg(as_chart(result)))
            self.say(f"{as_text(result)}\n\nPlot: {store.location(name)}.svg")
