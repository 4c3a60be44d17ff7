"""The pages behind a run's Report tab. They need the Airflow login, and access to that DAG's task logs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI
from fastapi.responses import HTMLResponse

from corpusmill.errors import InputError, PassingFault
from corpusmill.operators.credentials import using_connection
from corpusmill.operators.stage import RUN_KEY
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
        with _opened_run(dag_id, run_id) as run:
            return HTMLResponse(draw(run), headers=headers)
    except (InputError, PassingFault) as error:
        return HTMLResponse(render.message_page(str(error)), 404 if isinstance(error, InputError) else 503, headers)


@contextmanager
def _opened_run(dag_id: str, run_id: str) -> Iterator[Run]:
    with create_session() as session:
        xcom = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, key=RUN_KEY, limit=1)).first()
        reference = RunReference.model_validate(XComModel.deserialize_value(xcom)) if xcom else None
    with using_connection(reference.connection if reference else None):
        run = Run.at(reference) if reference else None
        # Whoever may edit one DAG's XComs must not reach another DAG's corpus through them.
        if run is None or run.record.options.trigger != f"{dag_id}/{run_id}":
            raise InputError("There is no report: this DAG run has not started a corpusmill run.")
        yield run
