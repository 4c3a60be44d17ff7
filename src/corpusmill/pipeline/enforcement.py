"""Enforcing a gate. This looks at history, so it is never cached."""

import logging

from corpusmill.contract.stage import Output
from corpusmill.errors import GateFailed
from corpusmill.gates.drift.stage import PROFILE
from corpusmill.gates.failure import describe_failure
from corpusmill.gates.verdict import Verdict
from corpusmill.pipeline.drift import check_drift
from corpusmill.pipeline.results import StageResult, StageSummary
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Approval

log = logging.getLogger(__name__)


def enforce_gate(run: Run, output: Output, result: StageResult, approval: Approval | None) -> None:
    (blob,) = run.blobs(output)
    verdict = result.verdict = Verdict.model_validate_json(blob.read())
    result.measurements = verdict.measurements
    publication = run.stages[result.name].publishes
    latest = run.versions.latest(publication.kind if publication else "release")
    stages = (StageSummary.model_validate(stage) for stage in latest.stages) if latest else ()
    earlier = next((stage for stage in stages if stage.name == result.name), None)
    if latest and earlier:
        result.compared_with, result.earlier_measurements = latest.name, dict(earlier.measurements)
        if PROFILE in earlier.reports:
            check_drift(run, result, verdict, latest, earlier)
    if verdict.passed:
        return
    if approval:
        result.overruled.append(approval)
        return
    report = describe_failure(
        verdict,
        recipe_file=run.record.recipe_file,
        enforced=run.recipe.gates.enforce,
        published=[stage.published for stage in run.results() if stage.published],
        latest=latest.name if latest else None,
        measured_in_latest=result.earlier_measurements,
    )
    if run.recipe.gates.enforce:
        raise GateFailed(report)
    log.warning("%s", report)
