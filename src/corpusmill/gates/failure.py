"""How a failed gate reads in the log."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from corpusmill.gates.verdict import Check, Example, Verdict
from corpusmill.text.display import aligned, command, number, visible


def describe_failure(
    verdict: Verdict,
    *,
    recipe_file: Path,
    enforced: bool,
    published: Sequence[str],
    latest: str | None,
    measured_in_latest: Mapping[str, float | None],
) -> str:
    """`published` names the versions that the run made before this gate; `latest` is the newest of the gated kind."""
    failures = verdict.failures
    consequence = _consequence(verdict.gate, enforced, published, latest)
    blocks = [_check_table(failures, latest, measured_in_latest)]
    shown: list[list[Example]] = []
    for check in failures:
        examples = [] if check.evidence.examples in shown else check.evidence.examples
        shown.append(examples)
        remark = visible(f"{check.evidence.note} {check.advice}".strip())
        parts = [part for part in (example_lines(examples), _short_lines(remark)) if any(part)]
        if parts and len(failures) > 1:
            parts[0].insert(0, f"{visible(check.name)}:")
        blocks += parts
    closing = []
    if name := next((check.name for check in failures if check.adjustable), None):
        closing.append(f"If this is as it should be, set `gates.limits.{name}` in the recipe.")
    if example := next((e for check in failures for e in check.evidence.examples if e.uid), None):
        closing.append(f"One document: {command('explain', recipe_file, _handle(example))}")
    headline = f"{verdict.gate} failed: {len(failures)} of {len(verdict.checks)} expectations. {consequence}"
    return "\n\n".join([headline, *("\n".join(f"  {line}" for line in block) for block in [*blocks, closing] if block)])


def _check_table(checks: Sequence[Check], latest: str | None, measured: Mapping[str, float | None]) -> list[str]:
    """Each check beside its limit, and beside what was measured for the version `latest`."""
    rows = [["expectation", "observed", "limit"], *([check.name, check.observed, check.limit] for check in checks)]
    if latest and any(check.name in measured for check in checks):
        rows[0].append(f"in {latest.rpartition('/')[2]}")
        for row, check in zip(rows[1:], checks, strict=True):
            row.append(number(measured[check.name], check.is_share) if check.name in measured else "")
    return aligned(rows)


def example_lines(examples: Sequence[Example]) -> list[str]:
    places = [f"{e.source}/{e.file}" + ("" if e.record is None else f":{e.record}") for e in examples]
    rows = [[_handle(e), place, e.snippet] for e, place in zip(examples, places, strict=True)]
    return aligned(rows if any(handle for handle, *_ in rows) else [row[1:] for row in rows])


def _short_lines(remark: str) -> list[str]:
    """Airflow's log does not wrap, so a long remark gets a line for each sentence."""
    return re.split(r"(?<=\.) (?=[A-Z])", remark) if len(remark) > 120 else [remark]


def _consequence(gate: str, enforced: bool, published: Sequence[str], latest: str | None) -> str:
    if not enforced:
        return "`gates.enforce` is false, so the run goes on and makes a candidate."
    kind = {"gate_tokens": "set of tokens", "gate_model": "model"}.get(gate, "release")
    stopped = f"Nothing was published after {published[-1]}" if published else "Nothing was published"
    return f"{stopped}; {latest} is still the latest {kind}." if latest else f"{stopped}."


def _handle(example: Example) -> str:
    """The document's own id where it is fit to type, or else its uid."""
    own = example.id or ""
    return own if 0 < len(own) <= 64 and own.isprintable() and not own.startswith("-") else example.uid or ""
