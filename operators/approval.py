"""A gate that, when it fails, waits for a person."""

import textwrap
from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import Context, Param
from airflow.sdk.exceptions import AirflowFailException

from corpusmill.errors import GateFailed
from corpusmill.operators.stage import StageOperator
from corpusmill.store.versions import Approval
from corpusmill.text.display import visible

_APPROVE, _REJECT = "Approve", "Reject"


class ApprovalGateOperator(StageOperator, HITLOperator):
    """An approval lets the run go on, and is recorded in the manifest with who gave it and why."""

    def __init__(self, *, stage: str, **kwargs: Any) -> None:
        reason = Param("", type="string", title="Reason", description="It goes into the manifest, with your name.")
        question = {"subject": f"{stage} failed. Go on all the same?", "options": [_APPROVE, _REJECT]}
        super().__init__(stage=stage, **{**question, **kwargs, "params": {"reason": reason}})

    def execute(self, context: Context) -> str | None:
        with self.working(context):
            try:
                return self.run_own_stage(context)
            except GateFailed as failure:
                self.log_failure(failure, context)
                context["exception"] = failure  # For the notifiers, as when a task fails.
                # Indented, so that Markdown shows the documents' text as text.
                self.body = textwrap.indent(visible(str(failure), keep_lines=True), "    ")
        return HITLOperator.execute(self, context)  # type: ignore[no-any-return]

    def execute_complete(self, context: Context, event: dict[str, Any]) -> str | None:
        answer = super().execute_complete(context, event)
        by, reason = answer["responded_by_user"]["name"], answer["params_input"]["reason"].strip()
        if answer["chosen_options"] != [_APPROVE]:
            raise AirflowFailException(visible(f"{self.stage} failed, and {by} rejected the run: {reason}"))
        if not reason:
            raise AirflowFailException("An approval needs a reason. Clear this task to be asked again.")
        with self.working(context):
            return self.run_own_stage(context, Approval(of=self.stage, by=by, reason=reason))
