"""Do what one request asks: a stage of a run that has been started, or an ablation."""

import logging
import os
import sys
import time
from datetime import UTC, datetime
from typing import TextIO

from pydantic import TypeAdapter

from corpusmill.errors import GateFailed, InputError
from corpusmill.pipeline.engine import Progress, run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.recipe import load_recipe
from corpusmill.reports.summary import stage_summary
from corpusmill.tasks.messages import AblationRequest, Message, Request, StageRequest

log = logging.getLogger("corpusmill")

_SECONDS_BETWEEN_PROGRESS = 10


class _ToOperator(logging.Handler):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self.stream = stream

    def emit(self, record: logging.LogRecord) -> None:
        message = Message(level=record.levelno, text=record.getMessage(), failure=getattr(record, "failure", None))
        print(f"\n{message.model_dump_json()}", file=self.stream, flush=True)


def _logged_progress() -> Progress:
    last = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        nonlocal last
        if done == 0 or time.monotonic() - last > _SECONDS_BETWEEN_PROGRESS:
            log.info("%s: %s of %s done", step, f"{done:,}", f"{total:,}")
            last = time.monotonic()

    return show


def _run_stage(request: StageRequest) -> None:
    run = Run.at(request.run)
    with Workers(run.recipe.airflow.workers) as workers:
        result = run_stage(run, request.stage, workers, _logged_progress(), request.approval)
    log.info("%s", stage_summary(run, result))


def _ablate(request: AblationRequest) -> None:
    recipe = load_recipe(request.recipe_file)
    with Workers(recipe.airflow.workers) as workers:
        from corpusmill.pipeline.ablation import Ablation, ablate
        from corpusmill.reports.ablation import as_chart, as_text
        from corpusmill.reports.charts import svg

        ablation = Ablation(variants=request.variants, seeds=request.seeds, held_out=request.held_out)
        result = ablate(request.recipe_file, ablation, workers, _logged_progress())
    store, name = (
        recipe.open_store(request.recipe_file.parent),
        f"ablations/{recipe.name}/{datetime.now(UTC):%Y%m%dT%H%M%S}",
    )
    store.write(f"{name}.json", result.model_dump_json(indent=1))
    store.write(f"{name}.svg", svg(as_chart(result)))
    log.info("%s\n\nPlot: %s", as_text(result), store.location(f"{name}.svg"))


def main() -> None:
    request: Request = TypeAdapter(Request).validate_json(sys.stdin.buffer.read())
    log.addHandler(_ToOperator(os.fdopen(os.dup(1), "w", encoding="utf-8")))
    log.setLevel(logging.INFO)
    try:
        if isinstance(request, StageRequest):
            _run_stage(request)
        else:
            _ablate(request)
    except (GateFailed, InputError) as error:
        log.error("%s", error, extra={"failure": "gate" if isinstance(error, GateFailed) else "input"})
        sys.exit(1)


if __name__ == "__main__":
    main()
