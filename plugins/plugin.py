"""The plugin's entry point."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from corpusmill.reports.pages import REPORT_TAB

PREFIX = "/corpusmill"


async def _pages(*request: Any) -> None:
    """Every Airflow process loads the plugin, and only the API server should pay for importing the pages."""
    from corpusmill.plugins.routes import app

    await app(*request)


class CorpusmillPlugin(AirflowPlugin):
    name = "corpusmill"
    fastapi_apps = [{"app": _pages, "url_prefix": PREFIX, "name": "corpusmill"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Report",
            "href": f"{PREFIX}/dags/{{DAG_ID}}/runs/{{RUN_ID}}/report",
            "destination": "dag_run",
            "url_route": REPORT_TAB,
        }
    ]
