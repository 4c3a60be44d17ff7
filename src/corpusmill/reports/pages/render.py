"""The pages. Jinja escapes every value, so users' text stays text."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from corpusmill.errors import InputError
from corpusmill.pipeline.run import Run
from corpusmill.reports.charts import svg
from corpusmill.reports.explain import find_and_explain
from corpusmill.reports.pages.report import Report
from corpusmill.reports.releases import HEADER, listing
from corpusmill.reports.shards import Shards
from corpusmill.text.display import number, shortened, visible

CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'"
"""A second line of defence: in Airflow, a script in a document could read the login cookie."""

_DOCUMENTS_SHOWN = 10


def report_page(run: Run, *, served: bool = False) -> str:
    """`served` adds the search box and the links that need Airflow behind them."""
    return _render("report", run=run, report=Report(run), served=served)


def document_page(run: Run, query: str) -> str:
    try:
        explanations, more = find_and_explain(Shards(run), query, _DOCUMENTS_SHOWN)
    except InputError as error:
        return message_page(str(error))
    return _render("document", run=run, query=query, explanations=explanations, more=more, served=True)


def releases_page(run: Run) -> str:
    return _render("releases", run=run, header=HEADER, entries=listing(run.versions), served=True)


def message_page(message: str) -> str:
    return _render("message", message=message, run=None, served=False)


def _render(page: str, **values: object) -> str:
    return _templates().get_template(f"{page}.html").render({"query": "", **values}, page=page, policy=CONTENT_POLICY)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, finalize=_shown, trim_blocks=True
    )
    templates.filters.update(chart=_chart, number=number, shortened=shortened, cell=_cell)
    return templates


def _shown(value: object) -> object:
    return visible(value, keep_lines=True) if isinstance(value, str) and not isinstance(value, Markup) else value


def _chart(chart: Mapping[str, Any]) -> Markup:
    return Markup(svg(chart))  # matplotlib escapes the labels.


def _cell(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return number(value)
