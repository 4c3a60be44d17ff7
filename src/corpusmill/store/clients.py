"""Clients for S3 and the Hugging Face hub, and what their failures mean. Credentials never leave this module."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from corpusmill.errors import InputError, PassingFault

_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
# A password may hold slashes. An @ after a port, or in a hub path such as `owner/name@revision`, ends no login.
_LOGIN = re.compile(r"^(?:[^/]*|[^/:]*:(?!\d+/).*)@")

_granted: ContextVar[Mapping[str, str]] = ContextVar("granted", default=MappingProxyType({}))


def is_url(location: str) -> bool:
    return bool(_SCHEME.match(location))


def without_credentials(location: str) -> str:
    """A location as logs and manifests may show it: a URL loses its user, password and query."""
    if not is_url(location):
        return location
    scheme, _, rest = location.partition("://")
    if scheme.lower() in ("http", "https"):
        rest = re.split(r"[?#]", rest)[0]
    return f"{scheme}://{_LOGIN.sub('', rest)}"


def scrubbed(error: BaseException) -> str:
    """An error may quote the signed URL that a server redirected to."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"\w+://\S+", lambda url: without_credentials(url[0]), line)


@contextmanager
def signed_in(variables: Mapping[str, str]) -> Iterator[None]:
    """Within the block these `AWS_*` variables stand in for the environment's, in this thread and its workers."""
    token = _granted.set(variables)
    try:
        yield
    finally:
        _granted.reset(token)


def environment() -> dict[str, str]:
    return {**os.environ, **_granted.get()}


def client(location: str) -> Any:
    """An fsspec file system that remembers no listing."""
    import fsspec

    if not location.lower().startswith("s3://"):
        return fsspec.filesystem("hf", skip_instance_cache=True)
    given = {name: value or None for name, value in environment().items() if name.startswith("AWS_")}
    return fsspec.filesystem(
        "s3",
        key=given.get("AWS_ACCESS_KEY_ID"),
        secret=given.get("AWS_SECRET_ACCESS_KEY"),
        token=given.get("AWS_SESSION_TOKEN"),
        endpoint_url=given.get("AWS_ENDPOINT_URL_S3") or given.get("AWS_ENDPOINT_URL"),
        client_kwargs={"region_name": given.get("AWS_DEFAULT_REGION")},
        use_listings_cache=False,
    )


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """Around a client's calls. That a file is not there stays the caller's business."""
    try:
        yield
    except FileNotFoundError:
        raise
    except Exception as error:  # Each client raises its HTTP library's errors as well as its own.
        message = f"cannot reach {without_credentials(location)}: {scrubbed(error)}"
        if isinstance(error, PermissionError) or "Credentials" in type(error).__name__:
            raise InputError(
                f"{message}. Give credentials in the environment (AWS_ACCESS_KEY_ID, HF_TOKEN) or as "
                "`airflow.connection`."
            ) from None
        raise PassingFault(message) from None
