"""The recipe: one YAML file that says what to build. Each stage defines its own section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, field_validator, model_validator

from corpusmill.cleaning.stage import CleanSettings
from corpusmill.contamination.stage import ContaminationSettings
from corpusmill.contract.settings import Name, Section
from corpusmill.dedup.exact.stage import ExactDedupSettings
from corpusmill.dedup.near.stage import NearDedupSettings
from corpusmill.dedup.spans.stage import SpanDedupSettings
from corpusmill.filters.custom.stage import CustomSettings
from corpusmill.filters.dsir.stage import DsirSettings
from corpusmill.filters.heuristics.stage import HeuristicsSettings
from corpusmill.filters.language.stage import LanguageSettings
from corpusmill.filters.perplexity.stage import PerplexitySettings
from corpusmill.filters.quality.stage import QualitySettings
from corpusmill.filters.select.stage import SelectSettings
from corpusmill.filters.toxicity.stage import ToxicitySettings
from corpusmill.gates.drift.stage import DriftSettings
from corpusmill.gates.stage import GateSettings
from corpusmill.sources.stage import IngestSettings, Source
from corpusmill.store.base import Store
from corpusmill.store.clients import is_url, without_credentials
from corpusmill.store.locations import open_store
from corpusmill.tokens.stage import TokenizeSettings
from corpusmill.training.stage import TrainSettings


class Schedule(Section):
    """A bare string stands for `{cron: ...}`."""

    cron: str | None = None
    """When to refresh, such as "0 3 * * 1" or "@daily"."""
    timezone: str = "UTC"
    """The time zone of `cron`, such as Asia/Shanghai."""
    assets: tuple[str, ...] = ()
    """Refresh when any of these Airflow Assets is updated."""

    @model_validator(mode="before")
    @classmethod
    def _from_cron(cls, given: Any) -> Any:
        return {"cron": given} if isinstance(given, str) else given

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str | None) -> str | None:
        from croniter import croniter

        if cron is not None and not croniter.is_valid(cron, strict=True):
            raise ValueError(f"{cron!r} is no cron expression, or never comes. Mondays at 03:00 is '0 3 * * 1'.")
        return cron

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError) as error:
            raise ValueError(f"{timezone!r} is no time zone. Write one such as Asia/Shanghai.") from error
        return timezone


class Notifier(Section):
    notifier: str
    """An Airflow notifier's class, such as `airflow.providers.smtp.notifications.smtp.SmtpNotifier`."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """What to construct it with."""


class AirflowSettings(Section):
    workers: int | None = Field(None, ge=1)
    """Processes for each task. By default, one for each core."""
    max_tasks: int | None = Field(None, ge=1, le=1024)  # Airflow's own limit on a mapped task
    """The most mapped tasks that one step is spread over. By default 256 with a store on S3, and 1 with a folder."""
    task_mb: float = Field(1000, gt=0)
    """About how much input is worth a mapped task of its own."""
    connection: str | None = None
    """The Airflow connection that holds the credentials for S3. By default they come from the environment."""
    retries: int = Field(2, ge=0)
    """How often a task is tried again after a passing fault. Bad data and failed gates are never retried."""
    retry_seconds: float = Field(60, ge=0)
    """The wait before each of those tries."""
    approval: bool = False
    """A failed gate waits for a person to approve or reject it in the UI."""
    on_failure: tuple[Notifier, ...] = ()
    """Whom to tell when a task fails."""


class Recipe(Section):
    name: Name
    """Names the DAG and the releases."""
    store: str = "store"
    """The folder, or the `s3://bucket/prefix`, that holds all results."""
    schedule: Schedule | None = None
    """When Airflow refreshes the corpus."""
    airflow: AirflowSettings = Field(default_factory=AirflowSettings)
    sample: float = Field(1, gt=0, le=1)
    """Use only this share of the documents, for a quick trial. The result can never become a release."""
    sources: tuple[Source, ...] = Field(min_length=1)
    """Where two documents tie, the earlier source wins."""
    ingest: IngestSettings = Field(default_factory=IngestSettings)
    clean: CleanSettings | None = None
    language: LanguageSettings | None = None
    heuristics: HeuristicsSettings | None = None
    perplexity: PerplexitySettings | None = None
    quality: QualitySettings | None = None
    toxicity: ToxicitySettings | None = None
    dsir: DsirSettings | None = None
    custom: CustomSettings | None = None
    contamination: ContaminationSettings | None = None
    select: SelectSettings = Field(default_factory=SelectSettings)
    exact_dedup: ExactDedupSettings | None = None
    near_dedup: NearDedupSettings | None = None
    span_dedup: SpanDedupSettings | None = None
    gates: GateSettings = Field(default_factory=GateSettings)
    drift: DriftSettings = Field(default_factory=DriftSettings)
    tokenize: TokenizeSettings | None = None
    train: TrainSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _switch_sections(cls, given: Any) -> Any:
        """A bare `clean:` is present, so it turns the stage on; `false` turns it off."""
        if not isinstance(given, Mapping):
            return given
        switched = dict(given)
        for key, value in given.items():
            if key in ("name", "store", "schedule", "sample", "sources"):
                continue
            if value is None or value is True:
                switched[key] = {}
            elif value is False:
                switched[key] = None
        return switched

    @model_validator(mode="after")
    def _check_across_sections(self) -> "Recipe":
        names = [source.name for source in self.sources]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"sources: more than one source is named {repeated[0]!r}")
        if self.train and not self.tokenize:
            raise ValueError("train: it needs tokens, so add `tokenize: {}`")
        return self

    def for_manifest(self) -> dict[str, Any]:
        """Every setting that bears on the result, defaults included."""
        operational = {"store", "schedule", "airflow"}
        return dict(redacted(self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=operational)))

    def open_store(self, base: Path) -> Store:
        return open_store(self.store, base)

    @property
    def max_tasks(self) -> int:
        """A folder is one machine's, where a task's own worker processes already use every core."""
        return self.airflow.max_tasks or (256 if is_url(self.store) else 1)


def redacted(settings: Any) -> Any:
    """Without the credentials that URLs may hold."""
    if isinstance(settings, Mapping):
        return {key: redacted(value) for key, value in settings.items()}
    if isinstance(settings, list):
        return [redacted(value) for value in settings]
    return without_credentials(settings) if isinstance(settings, str) else settings
