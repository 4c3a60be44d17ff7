"""What every corpusmill operator has: credentials, worker processes, a readable log, and no retry of bad data."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from corpusmill.errors import GateFailed, InputError, PassingFault
from corpusmill.operators.credentials import using_connection
from corpusmill.operators.links import ReportLink, report_url
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.results import StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.reports.summary import stage_summary
from corpusmill.store.versions import Approval
from corpusmill.text.display import visible

_SECONDS_BETWEEN_PROGRESS = 10


class CorpusmillOperator(BaseOperator):
    """`connection` is the id of the Airflow connection with the credentials for S3."""

    operator_extra_links: Sequence[ReportLink] = (ReportLink(),)
    ui_color = "#dbeafe"

    def __init__(self, *, connection: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.connection = connection
        self._progress_shown = 0.0

    def run_stage(self, run: Run, stage: str, approval: Approval | None = None) -> StageResult:
        with Workers(run.recipe.airflow.workers) as workers:
            result = run_stage(run, stage, workers, self.show_progress, approval)
        self.say(stage_summary(run, result))
        return result

    def show_progress(self, step: str, done: int, total: int) -> None:
        if done == 0 or time.monotonic() - self._progress_shown > _SECONDS_BETWEEN_PROGRESS:
            self.say(f"{step}: {done:,} of {total:,} done" if done else f"{step}: computing {total:,}")
            self._progress_shown = time.monotonic()

    def say(self, text: str, level: int = logging.INFO) -> None:
        self.log.log(level, "%s", _for_log(text))

    @contextmanager
    def working(self, context: Context) -> Iterator[None]:
        """Signs in, and logs to the task. Bad data and failed gates are logged in full, and not retried."""
        log, handler = logging.getLogger("corpusmill"), _ToTaskLog(self)
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
        try:
            with using_connection(self.connection):
                yield
        except (GateFailed, InputError) as error:
            self.log_failure(error, context)
            self.log.info("::group::Traceback")  # Folded, so that it does not push the explanation off the screen.
            # The UI repeats an exception's message, so it gets the first line alone.
            raise AirflowFailException(_for_log(str(error)).partition("\n")[0]) from None
        except PassingFault as fault:
            raise PassingFault(_for_log(str(fault))) from None
        finally:
            log.removeHandler(handler)

    def log_failure(self, error: Exception, context: Context) -> None:
        link = f"\n  Report: {report_url(context)}" if isinstance(error, GateFailed) else ""
        self.say(f"{error}{link}", logging.ERROR)


class _ToTaskLog(logging.Handler):
    def __init__(self, operator: CorpusmillOperator) -> None:
        super().__init__()
        self.operator = operator

    def emit(self, record: logging.LogRecord) -> None:
        self.operator.say(record.getMessage(), record.levelno)


def _for_log(text: str) -> str:
    """Without control characters, or the markers that would let a document fold the log."""
    return visible(text, keep_lines=True).replace("::group::", ": :group::").replace("::endgroup::", ": :endgroup::")
