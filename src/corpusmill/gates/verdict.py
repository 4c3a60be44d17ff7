"""What a gate found, and how a failure reads in the log."""

import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from corpusmill.text.display import visible

EXAMPLES = 5


class Example(BaseModel):
    source: str
    file: str
    record: int | None = None
    id: str | None = None
    uid: str | None = None
    snippet: str


class Evidence(BaseModel):
    """What stands behind a measurement."""

    count: tuple[int, int] | None = None
    """For a share: so many, of so many."""
    examples: list[Example] = []
    note: str = ""
    """Sentences that say where the trouble is."""


class Observations(BaseModel):
    measurements: dict[str, float | None]
    evidence: dict[str, Evidence] = {}


class Check(BaseModel):
    """One expectation's result."""

    name: str
    passed: bool
    blocking: bool = True
    """False for a warning."""
    observed: str
    limit: str
    is_share: bool = False
    description: str = ""
    advice: str = ""
    evidence: Evidence = Evidence()


class Verdict(BaseModel):
    gate: str
    checks: list[Check]
    measurements: dict[str, float | None]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.blocking and not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures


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
    blocks = [
        [f"{verdict.gate} failed: {len(failures)} of {len(verdict.checks)} expectations. {consequence}"],
        check_table(failures, latest, measured_in_latest),
    ]
    for check in failures:
        heading = [f"  {visible(check.name)}"] if len(failures) > 1 else []
        remark = " ".join(filter(None, [check.evidence.note, check.advice]))
        parts = [part for part in (example_lines(check.evidence.examples), remark and [f"  {visible(remark)}"]) if part]
        blocks += [heading + parts[0], *parts[1:]] if parts else []
    closing = []
    if adjustable := next((check.name for check in failures if verdict.measurements.get(check.name) is not None), None):
        closing.append(f"  If this is as it should be, set `gates.limits.{visible(adjustable)}` in the recipe.")
    if example := next((e for check in failures for e in check.evidence.examples if e.uid), None):
        arguments = shlex.join([recipe_file.name, _handle(example)])
        closing.append(f"  One document: corpusmill explain {visible(arguments)}")
    return "\n\n".join("\n".join(block) for block in [*blocks, closing] if block)


def check_table(checks: Sequence[Check], latest: str | None, measured: Mapping[str, float | None]) -> list[str]:
    """Each check beside its limit, and beside what was measured for the version `latest`."""
    rows = [["expectation", "observed", "limit"], *([check.name, check.observed, check.limit] for check in checks)]
    if latest and any(check.name in measured for check in checks):
        rows[0].append(f"in {latest.rpartition('/')[2]}")
        for row, check in zip(rows[1:], checks, strict=True):
            row.append(number(measured.get(check.name), check.is_share))
    return aligned(rows)


def example_lines(examples: Sequence[Example]) -> list[str]:
    return aligned(
        [_handle(e), f"{e.source}/{e.file}{'' if e.record is None else f':{e.record}'}", e.snippet] for e in examples
    )


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    """Indented lines whose columns line up in a terminal, where a Chinese character is two cells wide."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "".join(c + " " * (w - _width(c) + 3) for c, w in zip(row, widths, strict=True) if w).rstrip()
        for row in cells
    ]


def number(value: float | None, is_share: bool = False) -> str:
    if value is None:
        return "missing"
    if is_share:  # Small shares get two significant digits, so that a few hits never read as none.
        return f"{value * 100:.2g}%" if 0 < value < 0.01 else f"{value:.1%}"
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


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


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
