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
from corpusmill.gates.verdict import EXAMPLES, Check, Evidence, Verdict, describe_failure
from corpusmill.pipeline.planning import changed_settings
from corpusmill.pipeline.results import StageResult, StageSummary
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Approval, Manifest

log = logging.getLogger(__name__)

_SECTIONS_THAT_SHAPE_NO_DOCUMENT = ("ingest", "gates", "drift", "tokenize", "train")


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
        _point_at_changed_files(drifted[0], run, latest)
        return
    for check in drifted:
        check.blocking, check.advice = False, ""
        log.warning("  %s is %s; its limit is %s.", check.name, check.observed, check.limit)


def _point_at_changed_files(check: Check, run: Run, latest: Manifest) -> None:
    """With the same recipe, a file that has not changed is not the cause of drift."""
    then = Run.open(run.store, run.recipe.name, latest.run)
    if then is None:
        return
    before, now = _source_files(then), _source_files(run)
    differing = {
        "new": [name for name in now if name not in before],
        "changed": [name for name in now if before.get(name, now[name]) != now[name]],
        "gone": [name for name in before if name not in now],
    }
    lists = "; ".join(f"{how}: {_a_few(names)}" for how, names in differing.items() if names) or "none differs"
    same, found = {name for name, _ in before.items() & now.items()}, check.evidence
    examples = [example for example in found.examples if f"{example.source}/{example.file}" not in same]
    # The note is about the first example's file.
    about_file = found.note if examples and examples[0] is found.examples[0] else ""
    check.evidence = Evidence(
        examples=examples, note=f"Source files since {latest.name}, {lists}. {about_file}".strip()
    )


def _source_files(run: Run) -> dict[str, str]:
    ingest = run.result("ingest")
    return {job.label: job.artifact.name for job in ingest.steps["ingest"]} if ingest else {}


def _a_few(names: list[str]) -> str:
    return ", ".join(names[:EXAMPLES]) + (f" and {len(names) - EXAMPLES:,} more" if len(names) > EXAMPLES else "")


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
    by_source = TypeAdapter(dict[str, Evidence]).validate_json(evidence.read())
    return compare(old, new, run.pipeline.deciding_stages, run.recipe.drift, by_source)
