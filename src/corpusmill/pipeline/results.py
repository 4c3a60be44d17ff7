"""What a run writes down about itself."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from corpusmill.gates.verdict import Verdict
from corpusmill.store.artifacts import Artifact
from corpusmill.store.base import Store
from corpusmill.store.versions import Approval


class RunOptions(BaseModel):
    """What a person may ask of one run, beyond the recipe."""

    overrides: dict[str, JsonValue] = {}
    publish: bool = False
    """Make a release in spite of overrides."""
    train: bool = True
    from_release: str | None = None
    """Skip curation, and tokenize and train on this release."""
    accept_drift: Approval | None = None
    trigger: str | None = None
    """The Airflow run that this is, as `<dag id>/<run id>`."""


class RunRecord(BaseModel):
    """Fixed when the run starts, so that editing the recipe does not change a run that is under way."""

    id: str
    started: datetime
    recipe_file: Path
    settings: dict[str, JsonValue]
    options: RunOptions
    last_stage: str


class RunReference(BaseModel):
    """All that Airflow carries from task to task."""

    store: str
    recipe: str
    run: str
    connection: str | None = None


class JobResult(BaseModel):
    label: str
    artifact: Artifact
    reused: bool


class StageSummary(BaseModel):
    """What a stage found. A version's manifest holds one for each stage behind it."""

    name: str
    counts: dict[str, int] = {}
    """Summed over a step's jobs. Where two steps report the same count, the later one stands."""
    reports: dict[str, JsonValue] = {}
    """The `report.json` of each step that wrote one."""
    measurements: dict[str, float | None] = {}
    """What a gate observed."""
    overruled: list[Approval] = []
    """Who let the run past this gate although it failed."""

    @property
    def drops(self) -> dict[str, int]:
        """Documents dropped for each reason, commonest first."""
        prefix = "dropped:"
        found = {key.removeprefix(prefix): count for key, count in self.counts.items() if key.startswith(prefix)}
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))


class StageResult(StageSummary):
    steps: dict[str, list[JobResult]] = {}
    basis: dict[str, str] = {}
    """The digest of its own output, and of that of each stage behind it as it was then."""
    shards_computed: int = 0
    shards_reused: int = 0
    changes: list[str] = []
    """Why the jobs that were computed could not be reused."""
    cpu_seconds: float = 0
    seconds: float = 0
    verdict: Verdict | None = None
    compared_with: str | None = None
    """The latest version when a gate ran."""
    earlier_measurements: dict[str, float | None] = {}
    published: str | None = None
    newly_published: bool = False
    error: str | None = None


def read_result(store: Store, name: str) -> StageResult | None:
    """One that cannot be read counts as absent: running the stage again restores it."""
    try:
        return StageResult.model_validate_json(store.read(name) or b"")
    except ValidationError:
        return None
