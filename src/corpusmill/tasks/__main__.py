"""Run one stage of a run that has been started."""

import logging
import os
import sys
import time
from typing import TextIO

from corpusmill.errors import GateFailed, InputError
from corpusmill.pipeline.engine import Progress, run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.reports.summary import stage_summary
from corpusmill.tasks.messages import Message, Request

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


def main() -> None:
    request = Request.model_validate_json(sys.stdin.buffer.read())
    log.addHandler(_ToOperator(os.fdopen(os.dup(1), "w", encoding="utf-8")))
    log.setLevel(logging.INFO)
    try:
        run = Run.at(request.run)
        with Workers(run.recipe.airflow.workers) as workers:
            result = run_stage(run, request.stage, workers, _logged_progress(), request.approval)
        log.info("%s", stage_summary(run, result))
    except (GateFailed, InputError) as error:
        log.error("%s", error, extra={"failure": "gate" if isinstance(error, GateFailed) else "input"})
        sys.exit(1)


if __name__ == "__main__":
    main()
