"""Enforcing a gate. This looks at history, so it is never cached."""

import logging
from collections.abc import Mapping
from itertools import takewhile

from pydantic import TypeAdapter

from corpusmill.contract.stage import Output
from corpusmill.errors import GateFailed
from corpusmill.gates.drift.compare import Comparison, Snapshot, compare
from corpusmill.gates.drift.stage import PROFILE, Profile
from corpusmill.gates.stage import DETECTORS
from corpusmill.gates.verdict import Evidence, Verdict, describe_failure
from corpusmill.pipeline.planning import changed_settings
from corpusmill.pipeline.results import StageResult, StageSummary
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Approval, Manifest

log = logging.getLogger(__name__)

_SECTIONS_THAT_SHAPE_NO_DOCUMENT = ("ingest", "gates", "drift", "tokenize", "train")


def enforce_gate(run: Run, output: Output, result: StageResult, approval: Approval | None) -> None:
    (blob,) = run.blobs(output)
    verdict = result.verdict = Verdict.model_validate_json(blob.path.read_bytes())
    result.measurements = verdict.measurements
    publication = run.stages[result.name].publishes
    latest = run.versions.latest(publication.kind if publication else "release")
    stages = (StageSummary.model_validate(stage) for stage in latest.stages) if latest else ()
    earlier = next((stage for stage in stages if stage.name == result.name), None)
    if latest and earlier:
        result.compared_with, result.earlier_measurements = latest.name, dict(earlier.measurements)
        if PROFILE in earlier.reports:
            _add_drift(run, result, verdict, latest, earlier)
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


def _add_drift(run: Run, result: StageResult, verdict: Verdict, latest: Manifest, earlier: StageSummary) -> None:
    comparisons = _compare(run, earlier, result)
    result.earlier_measurements |= {comparison.check.name: comparison.before for comparison in comparisons}
    verdict.checks += [comparison.check for comparison in comparisons]
    drifted = [comparison.check for comparison in comparisons if not comparison.check.passed]
    if not drifted:
        return
    if change := _recipe_change(run, latest):
        log.warning("Drift from %s follows a change of the recipe (%s), so it is only reported.", latest.name, change)
    elif accepted := run.record.options.accept_drift:
        result.overruled.append(accepted)
    else:
        return
    for check in drifted:
        check.blocking, check.advice = False, ""
        log.warning("  %s is %s; its limit is %s.", check.name, check.observed, check.limit)


def _recipe_change(run: Run, latest: Manifest) -> str | None:
    """A setting that may explain a difference from the latest release."""
    recipe = _shaping(run.recipe.for_manifest())
    # A change that left the release as it was made no new manifest, and must not excuse the drift of a later refresh.
    for other in takewhile(lambda other: other.record.id > latest.run, Run.history(run.store, run.recipe.name)):
        release = other.result("release")
        if release and release.published == latest.name and _shaping(other.recipe.for_manifest()) == recipe:
            return None
    return next(changed_settings(_shaping(latest.recipe), recipe), None)


def _shaping(recipe: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in recipe.items() if key not in _SECTIONS_THAT_SHAPE_NO_DOCUMENT}


def _compare(run: Run, earlier: StageSummary, result: StageSummary) -> list[Comparison]:
    detectors = (*DETECTORS, *(detector.name for detector in run.recipe.gates.detectors))
    old, new = (
        Snapshot(
            Profile.model_validate(stage.reports[PROFILE]),
            {name: rate for name in detectors if (rate := stage.measurements.get(name)) is not None},
        )
        for stage in (earlier, result)
    )
    (evidence,) = run.blobs(Output(PROFILE, "evidence"))
    by_source = TypeAdapter(dict[str, Evidence]).validate_json(evidence.path.read_bytes())
    return compare(old, new, run.pipeline.deciding_stages, run.recipe.drift, by_source)
