"""The last step of every gate: its suite is run on one row of measurements, and the verdict is written."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from corpusmill.contract.stage import Job
from corpusmill.gates.stage import Checking
from corpusmill.gates.suites import Expectation
from corpusmill.gates.validation import validate
from corpusmill.gates.verdict import Check, Evidence, Observations, Verdict, number


def check(job: Job[Checking], out: Path) -> None:
    observations = _read_observations(job)
    measurements = observations.measurements
    suite = [e for name, e in job.settings.suite.items() if name in measurements or not e["meta"].get("optional")]
    checks = check_measurements(suite, observations)
    verdict = Verdict(gate=job.settings.gate, checks=checks, measurements=measurements)
    (out / "verdict.json").write_text(verdict.model_dump_json(), encoding="utf-8")
    (out / "report.json").write_text(json.dumps({"summary": _summary(checks)}))


def check_measurements(suite: Sequence[Expectation], observations: Observations) -> list[Check]:
    names = [expectation["kwargs"]["column"] for expectation in suite]
    values = {name: observations.measurements.get(name) for name in names}
    evidence = [observations.evidence.get(name, Evidence()) for name in names]
    suite = [_tolerant(expectation, found) for expectation, found in zip(suite, evidence, strict=True)]
    results = validate(suite, pd.DataFrame([values], dtype=float))
    checks = []
    for name, expectation, found, result in zip(names, suite, evidence, results, strict=True):
        meta, value = expectation.get("meta") or {}, values[name]
        is_share = meta.get("unit") == "share"
        checks.append(
            Check(
                name=name,
                passed=value is not None and bool(result.success),  # Great Expectations passes over missing values.
                blocking=expectation.get("severity", "critical") == "critical",
                observed=number(value, is_share) + (" ({:,} of {:,})".format(*found.count) if found.count else ""),
                limit=describe_limit(expectation, is_share),
                is_share=is_share,
                description=expectation.get("description") or "",
                advice="It could not be measured." if value is None else meta.get("advice", ""),
                evidence=found,
            )
        )
    return checks


def describe_limit(expectation: Expectation, is_share: bool = False) -> str:
    kwargs = expectation["kwargs"]
    low, high = kwargs.get("min_value"), kwargs.get("max_value")
    if low is not None and high is not None:
        return number(low, is_share) if low == high else f"{number(low, is_share)} to {number(high, is_share)}"
    if low is not None:
        return f"{'>' if kwargs.get('strict_min') else '≥'} {number(low, is_share)}"
    return f"{'<' if kwargs.get('strict_max') else '≤'} {number(high, is_share)}"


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
    tolerated = (expectation.get("meta") or {}).get("tolerated_hits")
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
