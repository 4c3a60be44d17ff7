"""Holding a run against the latest release."""

import logging
from collections.abc import Mapping
from itertools import takewhile

from corpusmill.contract.stage import Output
from corpusmill.gates.drift.compare import Snapshot, compare
from corpusmill.gates.drift.stage import COUNTS, PROFILE, Profile
from corpusmill.gates.stage import DETECTORS
from corpusmill.gates.verdict import EXAMPLES, Check, Evidence, Verdict
from corpusmill.pipeline.planning import changed_settings
from corpusmill.pipeline.results import StageResult, StageSummary
from corpusmill.pipeline.run import Run
from corpusmill.store.versions import Manifest

log = logging.getLogger(__name__)

_SECTIONS_THAT_SHAPE_NO_DOCUMENT = ("ingest", "gates", "drift", "tokenize", "train")
_ADVICE = 'Fix the source or, if this is meant, run again with "Accept drift" in the form or --accept-drift REASON.'


def check_drift(run: Run, result: StageResult, verdict: Verdict, latest: Manifest, earlier: StageSummary) -> None:
    """Adds its checks to the verdict. `earlier` is what the same gate found for the latest release."""
    comparisons = compare(
        _snapshot(run, earlier), _snapshot(run, result), run.pipeline.deciding_stages, run.recipe.drift
    )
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
        _explain(drifted, verdict, run, latest)
        return
    for check in drifted:
        check.blocking = False
        log.warning("  %s is %s; its limit is %s.", check.name, check.observed, check.limit)


def _snapshot(run: Run, gate: StageSummary) -> Snapshot:
    detectors = (*DETECTORS, *(detector.name for detector in run.recipe.gates.detectors))
    rates = {name: rate for name in detectors if (rate := gate.measurements.get(name)) is not None}
    return Snapshot(Profile.model_validate(gate.reports[PROFILE]), rates)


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


def _explain(drifted: list[Check], verdict: Verdict, run: Run, latest: Manifest) -> None:
    """One fault moves many numbers, so the files and the advice go with the first failure alone."""
    hits = {f"drift:{check.name}": check.evidence for check in verdict.checks if check.passed}
    for check in drifted:
        check.evidence = hits.get(check.name, Evidence())
    first, then = drifted[0], Run.open(run.store, run.recipe.name, latest.run)
    if then and not all(then.result(stage) for stage in then.pipeline.corpus_after if stage in then.stages):
        then = None
    found = first.evidence if first.evidence.examples else _from_new_shards(run, then)
    files = f"Source files since {latest.name}, {_file_changes(then, run)}." if then else ""
    first.evidence, first.advice = Evidence(examples=found.examples, note=f"{files} {found.note}".strip()), _ADVICE


def _from_new_shards(run: Run, then: Run | None) -> Evidence:
    from corpusmill.gates.drift.evidence import Shard, typical_documents  # Parsing a DAG imports nothing heavy.

    *_, corpus = run.pipeline.corpus_after.values()
    seen = {blob.digest for blob in then.blobs([*then.pipeline.corpus_after.values()][-1].records)} if then else set()
    shards = map(Shard, run.blobs(Output(COUNTS, "fates")), run.blobs(corpus.records), run.blobs(corpus.text))
    return typical_documents(shard for shard in shards if shard.records.digest not in seen)


def _file_changes(then: Run, run: Run) -> str:
    before, now = _source_files(then), _source_files(run)
    differing = {
        "new": [name for name in now if name not in before],
        "changed": [name for name in now if before.get(name, now[name]) != now[name]],
        "gone": [name for name in before if name not in now],
    }
    return "; ".join(f"{how}: {_a_few(names)}" for how, names in differing.items() if names) or "none differs"


def _source_files(run: Run) -> dict[str, object]:
    ingest = run.result("ingest")
    return {job.label: job.artifact.identity.inputs for job in ingest.steps["ingest"]} if ingest else {}


def _a_few(names: list[str]) -> str:
    return ", ".join(names[:EXAMPLES]) + (f" and {len(names) - EXAMPLES:,} more" if len(names) > EXAMPLES else "")
