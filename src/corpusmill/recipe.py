"""The recipe: one YAML file that says what to build. Each stage defines its own section."""

import copy
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from corpusmill.cleaning.stage import CleanSettings
from corpusmill.contamination.stage import ContaminationSettings
from corpusmill.contract.settings import Name, Section
from corpusmill.dedup.exact.stage import ExactDedupSettings
from corpusmill.dedup.near.stage import NearDedupSettings
from corpusmill.dedup.spans.stage import SpanDedupSettings
from corpusmill.errors import InputError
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
from corpusmill.store.versions import Versions
from corpusmill.tokens.stage import TokenizeSettings
from corpusmill.training.stage import TrainSettings

RECIPES_VARIABLE = "CORPUSMILL_RECIPES"

# Editors, chat windows and Chinese keyboards leave these, and YAML's own error would point past them.
_LOOK_ALIKES = {
    "\t": "a tab where YAML needs spaces",
    "\xa0": "a no-break space where YAML needs a plain one",
    "\u3000": "a full-width space where YAML needs a plain one",
    "：": "a full-width colon where YAML needs `: `",
}
_LOOKS_LIKE_SYNTAX = re.compile(r" *\t(?=\s*\w)|[ -]*(?:\w+:)?[\xa0\u3000]|[ -]*\w+：")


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


def read_settings(file: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The file's settings with the overrides applied, not yet validated."""
    try:
        content = file.read_bytes()
        settings = YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {file}: {error.strerror}") from error
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {_describe_yaml(error, content)}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{file} must hold settings such as `name:` and `sources:`. `corpusmill init` writes some.")
    for key, value in overrides.items():
        settings = _overridden(settings, key.split("."), value, key)
    return dict(settings)


def validate(settings: Mapping[str, Any], file: Path) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, settings) for problem in error.errors())
        raise InputError("\n".join(f"{file.name}: {problem}" for problem in problems)) from error


def load_recipe(file: Path) -> Recipe:
    return validate(read_settings(file, {}), file)


def find_recipes(places: Iterable[Path]) -> list[Path]:
    """The named files, and the YAML files directly in the named folders that look like recipes."""
    files: list[Path] = []
    for place in (place.absolute() for place in places):
        inside = sorted(file for file in place.glob("[!.]*") if file.suffix in (".yaml", ".yml") and file.is_file())
        files += [file for file in inside if b"source" in file.read_bytes()] if place.is_dir() else [place]
    return list(dict.fromkeys(files))


def open_versions(file: Path) -> Versions:
    recipe = load_recipe(file)
    return Versions(recipe.open_store(file.absolute().parent), recipe.name)


def redacted(settings: Any) -> Any:
    """Without the credentials that URLs may hold."""
    if isinstance(settings, Mapping):
        return {key: redacted(value) for key, value in settings.items()}
    if isinstance(settings, list):
        return [redacted(value) for value in settings]
    return without_credentials(settings) if isinstance(settings, str) else settings


def parse_override(assignment: str) -> tuple[str, Any]:
    """`quality.min_score=0.6` as a key and a value, which is read as YAML."""
    key, equals, value = assignment.partition("=")
    if not (key.strip() and equals and value.strip()):
        raise InputError(f"--set {assignment}: write it as key=value, such as quality.min_score=0.6")
    try:
        return key.strip(), YAML(typ="safe", pure=True).load(value)
    except YAMLError as error:
        raise InputError(f"--set {assignment}: the value is not valid YAML; put it in quotes") from error


def _overridden(node: Any, path: list[str], value: Any, key: str) -> Any:
    """A changed copy, since a YAML alias may share the node with another section."""
    if not path:
        return value
    node = {} if node is None or isinstance(node, bool) else copy.copy(node)
    if isinstance(node, dict):
        node[path[0]] = _overridden(node.get(path[0]), path[1:], value, key)
    elif isinstance(node, list) and path[0].isdecimal() and int(path[0]) < len(node):
        node[int(path[0])] = _overridden(node[int(path[0])], path[1:], value, key)
    else:
        raise InputError(f"Cannot set {key}: the recipe has no {path[0]!r} there.")
    return node


def _describe(problem: ErrorDetails, settings: Any) -> str:
    # pydantic's location also names the members of unions, which the user never typed.
    path: list[str] = []
    for part in problem["loc"]:
        in_list = isinstance(settings, list) and isinstance(part, int)
        if in_list or (isinstance(settings, Mapping) and part in settings):
            settings = settings[part]
            path.append(str(part))
    if problem["type"] == "missing":
        return f"{'.'.join([*path, str(problem['loc'][-1])])} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "Input should be a mapping such as {key: value}"
    if problem["type"] == "string_pattern_mismatch" and problem["ctx"]["pattern"].startswith(r"^\w"):
        message = "Input should be letters and digits, with `_`, `-` or `.` between them"
    if problem["type"] != "value_error":
        message += f", not {problem['input']!r}"
    return f"{'.'.join(path)}: {message}" if path else message


def _describe_yaml(error: YAMLError, content: bytes) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{str(error).splitlines()[0]}. Save it as UTF-8."
    for number, line in enumerate(content.decode(errors="replace").splitlines()[: mark.line + 1], start=1):
        if found := _LOOKS_LIKE_SYNTAX.match(line):
            return f"line {number} has {_LOOK_ALIKES[found[0][-1]]}."
    problem = re.sub(r'(?s)(duplicate key ".*?") with value .*', r"\1. Merge the two.", getattr(error, "problem", ""))
    return f"line {mark.line + 1}, column {mark.column + 1}: {problem}"
