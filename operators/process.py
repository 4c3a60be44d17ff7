"""Running a stage in its own process, with its log in the task's log."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException
from pydantic import ValidationError

from corpusmill.errors import GateFailed, InputError
from corpusmill.operators.links import ReportLink, report_url
from corpusmill.pipeline.results import RunReference
from corpusmill.store.versions import Approval
from corpusmill.tasks.messages import Message, Request, StageRequest
from corpusmill.text.display import visible

RUN_KEY = "corpusmill_run"
"""The XCom key of a run's reference."""


class CorpusmillOperator(BaseOperator):
    operator_extra_links = (ReportLink(),)
    ui_color = "#dbeafe"

    _process: "subprocess.Popen[bytes] | None" = None

    def run_stage(self, run: RunReference, stage: str, approval: Approval | None = None) -> None:
        self.run_process(StageRequest(run=run, stage=stage, approval=approval))

    def run_process(self, request: Request) -> None:
        command, pipe = [sys.executable, "-m", "corpusmill.tasks"], subprocess.PIPE
        failure = None
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
            self._process = process
            assert process.stdin
            assert process.stdout
            try:
                with process.stdin:
                    process.stdin.write(request.model_dump_json().encode())
                for message in (_parse(line) for line in process.stdout if line.strip()):
                    if message.failure:
                        failure = message
                    else:
                        self.log.log(message.level, "%s", _for_log(message.text))
            except BaseException:  # Such as Airflow's timeout. Leaving the block would wait for the stage to end.
                process.kill()
                raise
        if failure:
            raise GateFailed(failure.text) if failure.failure == "gate" else InputError(failure.text)
        if process.returncode:
            raise RuntimeError(f"The work ended with status {process.returncode}. Another try resumes it.")

    @contextmanager
    def failing_for_good(self, context: Context) -> Iterator[None]:
        """Bad data and failed gates are logged in full, and are not retried."""
        try:
            yield
        except (GateFailed, InputError) as error:
            self.log_failure(error, context)
            self.log.info("::group::Traceback")  # Folded, so that it does not push the explanation off the screen.
            # The UI repeats an exception's message, so it gets the first line alone.
            raise AirflowFailException(_for_log(str(error)).partition("\n")[0]) from None

    def log_failure(self, error: Exception, context: Context) -> None:
        link = f"\n  Report: {report_url(context)}" if isinstance(error, GateFailed) else ""
        self.log.error("%s", _for_log(str(error)) + link)

    def on_kill(self) -> None:
        if self._process:
            self._process.kill()


def started_run(context: Context, task_id: str) -> RunReference:
    reference: Any = context["ti"].xcom_pull(task_ids=task_id, key=RUN_KEY)
    if reference is None:
        raise InputError(f"The task {task_id} has not started a run. Clear it, together with the tasks after it.")
    return RunReference.model_validate(reference)


def _parse(line: bytes) -> Message:
    try:
        return Message.model_validate_json(line)
    except ValidationError:  # Native libraries and tracebacks write plain lines.
        return Message(level=logging.INFO, text=line.decode(errors="replace").rstrip())


def _for_log(text: str) -> str:
    """Without control characters, or the markers that would let a document fold the log."""
    return visible(text, keep_lines=True).replace("::group::", ": :group::").replace("::endgroup::", ": :endgroup::")
