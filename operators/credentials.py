"""S3 credentials from an Airflow connection."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from corpusmill.errors import InputError
from corpusmill.store.clients import signed_in


@contextmanager
def using_connection(connection_id: str | None) -> Iterator[None]:
    """The connection has the Amazon provider's fields, though that provider need not be installed."""
    if connection_id is None:
        yield
        return
    try:
        connection = Connection.get(connection_id)
    except AirflowNotFoundException:
        raise InputError(f"airflow.connection: Airflow has no connection {connection_id!r}.") from None
    extra = connection.extra_dejson
    variables = {"AWS_ENDPOINT_URL": extra.get("endpoint_url"), "AWS_DEFAULT_REGION": extra.get("region_name")}
    given = {name: str(value) for name, value in variables.items() if value}
    if connection.login:  # All three, so that the environment's token is not sent with the connection's key.
        given["AWS_ACCESS_KEY_ID"] = connection.login
        given["AWS_SECRET_ACCESS_KEY"] = connection.password or ""
        given["AWS_SESSION_TOKEN"] = extra.get("aws_session_token") or ""
    with signed_in(given):
        yield
