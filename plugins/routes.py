"""The pages behind a run's Report tab. They need the Airflow login, and access to that DAG's task logs."""

from collections.abc import Callable

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI
from fastapi.responses import HTMLResponse

from corpusmill.errors import InputError
from corpusmill.operators.process import RUN_KEY
from corpusmill.pipeline.results import RunReference
from corpusmill.pipeline.run import Run
from corpusmill.reports.pages import render

# The pages quote the corpus, as the task logs do.
app = FastAPI(dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.TASK_LOGS))], openapi_url=None)

_RUN = "/dags/{dag_id}/runs/{run_id:path}"


@app.get(f"{_RUN}/report")
def report(dag_id: str, run_id: str) -> HTMLResponse:
    return _page(dag_id, run_id, lambda run: render.report_page(run, served=True))


@app.get(f"{_RUN}/document")
def document(dag_id: str, run_id: str, q: str) -> HTMLResponse:
    return _page(dag_id, run_id, lambda run: render.document_page(run, q))


@app.get(f"{_RUN}/releases")
def releases(dag_id: str, run_id: str) -> HTMLResponse:
    return _page(dag_id, run_id, render.releases_page)


def _page(dag_id: str, run_id: str, draw: Callable[[Run], str]) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": f"{render.CONTENT_POLICY}; frame-ancestors 'self'",
        "Cache-Control": "no-store",
    }
    try:
        return HTMLResponse(draw(_find_run(dag_id, run_id)), headers=headers)
    except InputError as error:
        return HTMLResponse(render.message_page(str(error)), 404, headers)


def _find_run(dag_id: str, run_id: str) -> Run:
    with create_session() as session:
        xcom = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, key=RUN_KEY, limit=1)).first()
        reference = XComModel.deserialize_value(xcom) if xcom else None
    run = Run.at(RunReference.model_validate(reference)) if reference else None
    # Whoever may edit one DAG's XComs must not reach another DAG's corpus through them.
    if run is None or run.record.options.trigger != f"{dag_id}/{run_id}":
        raise InputError("There is no report: this DAG run has not started a corpusmill run.")
    return run
