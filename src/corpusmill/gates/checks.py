"""The last step of every gate: its suite is run on one row of measurements, and the verdict is written."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.gates.own_suites import check_documents, read_suite
from corpusmill.gates.stage import Checking
from corpusmill.gates.suites import Expectation, describe_limit, is_blocking
from corpusmill.gates.validation import validate
from corpusmill.gates.verdict import Check, Evidence, Observations, Verdict
from corpusmill.text.display import number, suggestion

# A failure of these is never as it should be, so the log does not offer another limit.
_NEVER_RIGHT = ("documents", "train_tokens", "val_tokens", "missing_documents", "out_of_range_ids")


def check(job: Job[Checking], out: Path) -> None:
    observations = _read_observations(job)
    measurements = observations.measurements
    suite = [e for name, e in job.settings.suite.items() if name in measurements or not e["meta"].get("optional")]
    checks = check_measurements(suite, observations, adjustable=True)
    for blob in job.inputs.get("suites", ()):
        own = read_suite(blob)
        measured = [expectation for expectation in own if expectation["kwargs"].get("column") in measurements]
        checks += check_measurements(measured, observations)
        others = [expectation for expectation in own if expectation not in measured]
        checks += check_documents(others, job.paths("documents"), measurements, blob.name)
    verdict = Verdict(gate=job.settings.gate, checks=checks, measurements=measurements)
    (out / "verdict.json").write_text(verdict.model_dump_json(), encoding="utf-8")
    write_summary(out, *_summary(checks))


def check_measurements(
    suite: Sequence[Expectation], observations: Observations, *, adjustable: bool = False
) -> list[Check]:
    names = [expectation["kwargs"]["column"] for expectation in suite]
    values = {name: observations.measurements.get(name) for name in names}
    evidence = [observations.evidence.get(name, Evidence()) for name in names]
    suite = [_tolerant(expectation, found) for expectation, found in zip(suite, evidence, strict=True)]
    results = validate(suite, pd.DataFrame([values], dtype=float))
    checks = []
    for name, expectation, found, result in zip(names, suite, evidence, results, strict=True):
        meta, value = expectation["meta"], values[name]
        is_share = meta.get("unit") == "share" or found.count is not None
        checks.append(
            Check(
                name=name,
                passed=value is not None and bool(result.success),  # Great Expectations passes over missing values.
                blocking=is_blocking(expectation),
                observed=number(value, is_share) + (" ({:,} of {:,})".format(*found.count) if found.count else ""),
                limit=describe_limit(expectation, is_share),
                is_share=is_share,
                adjustable=adjustable and name not in _NEVER_RIGHT and value is not None,
                description=expectation.get("description") or "",
                advice=_why_missing(name, observations) if value is None else str(meta.get("advice", "")),
                evidence=found,
            )
        )
    return checks


def _why_missing(name: str, observations: Observations) -> str:
    if name in observations.measurements:
        return "Its measurement is not a finite number."
    return f"Nothing is measured as {name!r}. {suggestion(name, list(observations.measurements))}"


def _read_observations(job: Job[Checking]) -> Observations:
    observations = Observations(measurements={})
    for path in job.paths("observations"):
        observations = Observations.model_validate_json(path.read_bytes())
    for path in job.paths("measurements"):
        for name, value in json.loads(path.read_bytes()).items():
            observations.measurements[name] = float(value) if value is not None and math.isfinite(value) else None
    return observations


def _tolerant(expectation: Expectation, evidence: Evidence) -> Expectation:
    """In a small corpus a few stray hits are a large share, so a default limit rises to let them through."""
    tolerated = expectation["meta"].get("tolerated_hits")
    if not (tolerated and evidence.count and evidence.count[1]):
        return expectation
    limit = max(expectation["kwargs"]["max_value"], min(tolerated / evidence.count[1], 1))
    return {**expectation, "kwargs": {**expectation["kwargs"], "max_value": limit}}


def _summary(checks: Sequence[Check]) -> list[str]:
    warnings = [
        f"Warning: {check.name} is {check.observed}, and should be {check.limit}. {check.evidence.note}".rstrip()
        for check in checks
        if not (check.passed or check.blocking)
    ]
    return [f"{sum(check.passed for check in checks)} of {len(checks)} expectations met.", *warnings]
