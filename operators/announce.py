"""Telling other DAGs about releases."""

from pathlib import Path
from typing import Any

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from corpusmill.operators.base import CorpusmillOperator
from corpusmill.operators.stage import started_run
from corpusmill.pipeline.promotion import promote
from corpusmill.recipe_files import open_versions
from corpusmill.store.versions import Versions


def release_asset(recipe_name: str) -> Asset:
    """Updated whenever the recipe's latest release changes. An event's `extra` has its name, path and counts."""
    return Asset(name=f"corpusmill/{recipe_name}", group="corpus")


class _Announcer(CorpusmillOperator):
    def __init__(self, *, recipe_name: str, **kwargs: Any) -> None:
        self.asset = release_asset(recipe_name)
        super().__init__(**{**kwargs, "inlets": [self.asset], "outlets": [self.asset]})

    def announce_latest(self, versions: Versions, context: Context) -> str:
        # Airflow's own last event says what is news, so no crash between publishing and announcing loses an event.
        events = context["inlet_events"][self.asset].ascending(False).limit(1)
        latest = versions.latest()
        if latest is None:
            raise AirflowSkipException("There is no release yet.")
        news: dict[str, Any] = {
            "release": latest.name,
            "path": versions.location(latest.name),
            "created": latest.created.isoformat(),
            "documents": latest.counts["documents_out"],
            "records": latest.counts["records"],
            "text_bytes": latest.counts["text_bytes"],
        }
        if any(event.extra == news for event in events):
            raise AirflowSkipException(f"Nothing new: {latest.name} is still the latest release.")
        context["outlet_events"][self.asset].extra = news
        self.log.info("%s is the latest release.", latest.name)
        return latest.name


class AnnounceOperator(_Announcer):
    """Emits the release's Asset event. It is skipped, and emits none, for a candidate or when nothing is new."""

    def __init__(self, *, start: str = "ingest", **kwargs: Any) -> None:
        super().__init__(**{"task_id": "announce", **kwargs})
        self.start = start

    def execute(self, context: Context) -> str:
        with self.working(context):
            run = started_run(context, self.start)
            if run.makes_candidate:
                raise AirflowSkipException("A candidate is announced only once it is promoted.")
            return self.announce_latest(run.versions, context)


class PromoteOperator(_Announcer):
    """Makes a candidate the latest release, or rolls back to an earlier release, and emits the Asset event."""

    template_fields = ("version", "reason")
    operator_extra_links = ()

    def __init__(self, *, recipe: Path | str, version: str = "", reason: str = "", **kwargs: Any) -> None:
        super().__init__(**{"task_id": "promote", **kwargs})
        self.recipe, self.version, self.reason = Path(recipe), version, reason

    def execute(self, context: Context) -> str:
        with self.working(context):
            versions = open_versions(self.recipe)
            promote(versions, self.version, triggering_user(context), self.reason)
            return self.announce_latest(versions, context)


def triggering_user(context: Context) -> str:
    return context["dag_run"].triggering_user_name or "Airflow"
