"""S3 credentials from an Airflow connection."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from corpusmill.errors import InputError
from corpusmill.store.clients import signed_in

# To pass over one of these would be to sign in as someone else, or somewhere else, than the connection says.
_UNSUPPORTED = ("role_arn", "profile_name", "service_config")


@contextmanager
def using_connection(connection_id: str | None) -> Iterator[None]:
    """The connection has the Amazon provider's fields, though that provider need not be installed."""
    with signed_in(_variables(connection_id) if connection_id else {}):
        yield


def _variables(connection_id: str) -> dict[str, str]:
    try:
        connection = Connection.get(connection_id)
    except AirflowNotFoundException:
        raise InputError(f"airflow.connection: Airflow has no connection {connection_id!r}.") from None
    extra = connection.extra_dejson
    if unsupported := [field for field in _UNSUPPORTED if extra.get(field)]:
        raise InputError(
            f"airflow.connection: {connection_id!r} sets {unsupported[0]}, which corpusmill cannot use. Give the "
            "connection an access key, or give the workers the role or profile through their environment."
        )
    variables = {"AWS_ENDPOINT_URL_S3": extra.get("endpoint_url"), "AWS_DEFAULT_REGION": extra.get("region_name")}
    given = {name: str(value) for name, value in variables.items() if value}
    if key := connection.login or extra.get("aws_access_key_id"):
        # All three, so that the environment's token is not sent with the connection's key.
        given["AWS_ACCESS_KEY_ID"] = key
        given["AWS_SECRET_ACCESS_KEY"] = connection.password or extra.get("aws_secret_access_key") or ""
        given["AWS_SESSION_TOKEN"] = extra.get("aws_session_token") or ""
    return given
