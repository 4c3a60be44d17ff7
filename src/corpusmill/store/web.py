"""Files on the web, as local copies that are fetched again when they change."""

import base64
import http.client
import os
import re
import shutil
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from corpusmill.store.blob import digest_of
from corpusmill.store.clients import scrubbed, without_credentials
from corpusmill.store.copies import scratch_folder

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TIMEOUT_SECONDS = 60


class FetchError(Exception):
    """Its message holds no credentials."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


def fetch_web(url: str, *, pinned_by: str | None = None, check: Callable[[Path], None] | None = None) -> Path:
    """With `pinned_by`, a copy that was made under that word is used without asking the server."""
    name = PurePosixPath(unquote(urlsplit(without_credentials(url)).path)).name.strip(".") or "download"
    if pinned_by is not None and (copy := _place(url, pinned_by, name)).exists():
        return copy
    try:
        with urllib.request.urlopen(_request(url), timeout=_TIMEOUT_SECONDS) as response:
            version = _version_served(response) if pinned_by is None else pinned_by
            copy = _place(url, version, name)
            if version is None or not copy.exists():
                _save(response, copy, check)
            return copy
    except urllib.error.HTTPError as error:
        raise FetchError(scrubbed(error), may_pass=error.code >= 500 or error.code in (408, 429)) from None
    except (http.client.InvalidURL, ValueError):  # Their messages quote the URL.
        raise FetchError("it is not a valid URL; percent-encode spaces and a password's special characters") from None
    except (OSError, http.client.HTTPException) as error:
        raise FetchError(scrubbed(error), may_pass=True) from None


def _request(url: str) -> urllib.request.Request:
    if unset := [name for name in _VARIABLE.findall(url) if name not in os.environ]:
        raise FetchError(f"the environment variable {unset[0]} is not set")
    parts = urlsplit(_VARIABLE.sub(lambda found: os.environ[found[1]], url))
    login, _, host = parts.netloc.rpartition("@")
    parts = parts._replace(netloc=host, path=quote(parts.path, safe="/%:@!$&'()*+,;=~"))
    request = urllib.request.Request(parts.geturl(), headers={"User-Agent": "corpusmill"})
    if login:
        user, _, password = map(unquote, login.partition(":"))
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _version_served(response: http.client.HTTPResponse) -> str | None:
    headers = response.headers
    # A date counts whole seconds, so a file that was written in this second may change again under the same one.
    settled = headers["Last-Modified"] if headers["Last-Modified"] != headers["Date"] else None
    return f"{mark} {headers['Content-Length']}" if (mark := headers["ETag"] or settled) else None


def _place(url: str, version: str | None, name: str) -> Path:
    return scratch_folder("downloads") / digest_of(url) / digest_of(version) / name


def _save(response: http.client.HTTPResponse, target: Path, check: Callable[[Path], None] | None) -> None:
    """This version replaces any other."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as private:
        partial = Path(private, target.name)
        with partial.open("wb") as file:
            shutil.copyfileobj(response, file)
        if response.length:
            raise FetchError("the connection closed early", may_pass=True)
        if check:
            check(partial)
        partial.replace(target)
    for outdated in set(target.parents[1].iterdir()) - {target.parent}:
        shutil.rmtree(outdated, ignore_errors=True)
