"""Files on the web, on S3 and on the Hugging Face hub, as local copies that are fetched again when they change."""

import base64
import glob
import http.client
import os
import re
import shutil
import tempfile
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from platformdirs import user_cache_path

from corpusmill.store.blob import digest_of

_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
# A password may hold slashes. An @ after a port, or in a hub path such as `owner/name@revision`, ends no login.
_LOGIN = re.compile(r"^(?:[^/]*|[^/:]*:(?!\d+/).*)@")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TIMEOUT_SECONDS = 60


class FetchError(Exception):
    """Its message holds no credentials."""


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


def fetch(pattern: str) -> dict[str, Path]:
    """Copies of the files that a URL names, by their path below its fixed part."""
    scheme = pattern.partition("://")[0].lower()
    if scheme in ("http", "https"):
        path = fetch_web(pattern)
        return {path.name: path}
    if scheme not in ("s3", "hf"):
        raise FetchError("a URL must start with http://, https://, s3:// or hf://")
    if without_credentials(pattern) != pattern:
        raise FetchError("give credentials in the environment (AWS_ACCESS_KEY_ID, HF_TOKEN), not in the URL")
    try:
        return _fetch_listed(pattern)
    except FileNotFoundError:
        return {}
    except Exception as error:  # Each client raises its HTTP library's errors as well as its own.
        raise FetchError(_scrubbed(error)) from None


def fetch_web(url: str, *, pinned_by: str | None = None, check: Callable[[Path], None] | None = None) -> Path:
    """With `pinned_by`, a copy that was made under that word is used without asking the server."""
    name = PurePosixPath(unquote(urlsplit(without_credentials(url)).path)).name.strip(".") or "download"
    if pinned_by is not None and (copy := _place(url, pinned_by, name)).exists():
        return copy
    try:
        with urllib.request.urlopen(_request(url), timeout=_TIMEOUT_SECONDS) as response:
            version = _version_served(response) if pinned_by is None else pinned_by
            return _copy(url, version, name, partial(_save_response, response, check))
    except http.client.InvalidURL:  # Its message quotes the URL.
        raise FetchError("it is not a valid URL; percent-encode spaces and a password's special characters") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FetchError(_scrubbed(error)) from None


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


def _save_response(response: http.client.HTTPResponse, check: Callable[[Path], None] | None, target: Path) -> None:
    with target.open("wb") as file:
        shutil.copyfileobj(response, file)
    if response.length:
        raise FetchError("the connection closed early")
    if check:
        check(target)


def _fetch_listed(pattern: str) -> dict[str, Path]:
    import fsspec

    scheme, _, path = pattern.rstrip("/").partition("://")
    remote = fsspec.filesystem(scheme.lower(), skip_instance_cache=True)  # An instance remembers its listings.
    if not glob.has_magic(path) and remote.isdir(path):
        path += "/**"
    parts = path.split("/")
    fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    listing: dict[str, dict[str, Any]] = remote.glob(path, detail=True)
    copies = {}
    for found, details in listing.items():
        below = found.split("/")[fixed:]
        if details["type"] == "file" and below[-1] and not any(part.startswith(".") for part in below):
            version = details.get("ETag") or details.get("blob_id")
            copies["/".join(below)] = _copy(f"{scheme}://{found}", version, below[-1], partial(remote.get_file, found))
    return dict(sorted(copies.items()))


def _place(url: str, version: str | None, name: str) -> Path:
    return user_cache_path("corpusmill") / "downloads" / digest_of(url) / digest_of(version) / name


def _copy(url: str, version: str | None, name: str, save: Callable[[Path], object]) -> Path:
    """The copy of this version, which replaces any other. With no version to go by, it is always made anew."""
    target = _place(url, version, name)
    if version is None or not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as private:
            save(Path(private, name))
            Path(private, name).replace(target)
        for outdated in set(target.parents[1].iterdir()) - {target.parent}:
            shutil.rmtree(outdated, ignore_errors=True)
    return target


def _scrubbed(error: Exception) -> str:
    """An error may quote the signed URL that a server redirected to."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"\w+://\S+", lambda url: without_credentials(url[0]), line)
