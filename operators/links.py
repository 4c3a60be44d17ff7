"""The link from a task to its run's report."""

from typing import Any
from urllib.parse import quote

from airflow.configuration import conf
from airflow.sdk import BaseOperatorLink, Context

from corpusmill.reports.pages import REPORT_TAB


def report_url(context: Context) -> str:
    return _url(context["ti"].dag_id, context["ti"].run_id)


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return _url(ti_key.dag_id, ti_key.run_id)


def _url(dag_id: str, run_id: str) -> str:
    base = (conf.get("api", "base_url", fallback=None) or "").rstrip("/")
    return f"{base}/dags/{quote(dag_id)}/runs/{quote(run_id)}/plugin/{REPORT_TAB}"
