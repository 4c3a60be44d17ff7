"""What a gate found."""

from pydantic import BaseModel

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
    adjustable: bool = False
    """Whether another limit under `gates.limits` is a fair way past a failure."""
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
