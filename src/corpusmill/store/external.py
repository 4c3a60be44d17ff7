"""Files that a recipe points at: sources by pattern or URL, and models by path, URL or hub name."""

import errno
import glob
import hashlib
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from corpusmill.errors import InputError, PassingFault
from corpusmill.store.base import MARKER
from corpusmill.store.blob import Blob, stamp_of
from corpusmill.store.clients import is_url, scrubbed, without_credentials
from corpusmill.store.remote import list_files
from corpusmill.store.web import FetchError, fetch_web

_HUB_NAME = re.compile(r"(?:hf://)?(?P<repository>\w[\w.-]*/[\w.-]+)(?:/(?P<file>.+))?")


Digests = dict[str, tuple[str, int]]
"""The digest and size of local files that have been read, by their name and stamp."""


def match_files(pattern: str, base: Path, known: Digests | None = None) -> Iterator[Blob]:
    """The files that a path, folder, glob or URL names, sorted by their path below the pattern's fixed part.

    Hidden files are left out, and so is any store that lies below the fixed part. A file in `known` is not read,
    and the others are added to it.
    """
    if is_url(pattern):
        yield from _match_remote(pattern)
        return
    known = {} if known is None else known
    for name, path in match_local(pattern, base).items():
        name.encode()
        if (key := f"{name} {stamp_of(path)}") not in known:
            if not path.is_file():
                raise InputError(f"{path} is no regular file, and cannot be read twice. Save its contents to one.")
            blob = Blob.of(path)
            known[key] = blob.digest, blob.size
        yield Blob(name, str(path), *known[key])


def _match_remote(url: str) -> list[Blob]:
    scheme, failure = url.partition("://")[0].lower(), f"cannot fetch {without_credentials(url)}"
    if scheme in ("http", "https"):
        try:
            return [Blob.of(fetch_web(url))]
        except FetchError as error:
            raise (PassingFault if error.may_pass else InputError)(f"{failure}: {error}") from error
    if scheme not in ("s3", "hf"):
        raise InputError(f"{failure}: a URL must start with http://, https://, s3:// or hf://")
    if without_credentials(url) != url:
        raise InputError(f"{failure}: give credentials in the environment (AWS_ACCESS_KEY_ID, HF_TOKEN), not the URL")
    return list_files(url)


def match_local(pattern: str, base: Path) -> dict[str, Path]:
    """The names and places of what `match_files` finds on this machine. It reads no file."""
    whole = base / Path(pattern).expanduser()
    if whole.is_file():
        return {whole.name: whole}
    parts = ("**", "*") if whole.is_dir() else Path(pattern).expanduser().parts
    fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    root = whole if whole.is_dir() else base.joinpath(*parts[:fixed])
    search = partial(glob.glob, root_dir=root, recursive=True)  # Unlike pathlib's, it skips hidden files.
    names = set(search("/".join(parts[fixed:])))
    # It also skips a folder that it may not read, and would leave that folder's files out without a word.
    for depth in range(fixed + 1, len(parts) + (parts[-1] == "**")):
        for folder in search("/".join(parts[fixed:depth]) + "/"):
            if not os.access(root / folder, os.R_OK | os.X_OK) and Path(folder).name != "lost+found":
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(root / folder))
    folders = {folder for parent in {name.rpartition("/")[0] for name in names} for folder in Path(parent, "_").parents}
    stores = tuple(f"{folder}/" for folder in folders if _is_store(root / folder))
    return {name: root / name for name in sorted(names) if not name.startswith(stores) and not (root / name).is_dir()}


def find_files(pattern: str, base: Path, setting: str, known: Digests | None = None) -> list[Blob]:
    """As `match_files`, but matching nothing is an error, and errors name the setting."""
    try:
        blobs = list(match_files(pattern, base, known))
    except (InputError, PassingFault) as error:
        raise type(error)(f"{setting}: {error}") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{setting}: the file name {error.object!a} is not UTF-8. Rename the file.") from error
    except OSError as error:
        raise InputError(f"{setting}: cannot read {error.filename}: {error.strerror}") from error
    if not blobs:
        hint = "" if is_url(pattern) else f" (paths are relative to {base})"
        raise InputError(f"{setting}: no file matches {pattern!r}{hint}")
    return blobs


def find_model(location: str, base: Path, setting: str, filename: str | None, sha256: str | None) -> Blob:
    """One file by path, URL, `owner/repository/file` on the Hugging Face hub, or folder or repository + `filename`."""
    local = base / Path(location).expanduser()
    if filename and local.is_dir():
        local /= filename
    if local.is_file():
        return Blob.of(local)
    advice = f"Download it on a machine that can, and give the file's path as `{setting}`."
    if location.startswith(("http://", "https://")):
        try:
            return Blob.of(fetch_web(location, pinned_by=sha256 or "", check=partial(_check_sha256, sha256)))
        except FetchError as error:
            shown = without_credentials(location)
            raise InputError(f"{setting}: could not download {shown}: {error}. {advice}") from error
    if is_url(location) and not location.startswith("hf://"):
        found = find_files(location, base, setting)
        if len(named := [blob for blob in found if len(found) == 1 or blob.name == filename]) != 1:
            raise InputError(f"{setting}: {without_credentials(location)} holds {len(found)} files. Name one.")
        return named[0]
    hub = _HUB_NAME.fullmatch(location)
    looks_local = (base / location.partition("/")[0]).is_dir() or (hub and not hub["file"] and local.name == filename)
    if not hub or looks_local or not (wanted := hub["file"] or filename):
        raise InputError(f"{setting}: there is no file {local}")
    from huggingface_hub import hf_hub_download

    try:
        return Blob.of(Path(hf_hub_download(hub["repository"], wanted)))
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        reason = scrubbed(error)
        raise InputError(
            f"{setting}: {location!r} is no file here, and the Hugging Face hub did not serve it: {reason} {advice}"
        ) from None


def _is_store(folder: Path) -> bool:
    return (folder / MARKER).is_file() and (folder / "runs").is_dir()


def _check_sha256(expected: str | None, path: Path) -> None:
    with path.open("rb") as file:
        if expected and (found := hashlib.file_digest(file, "sha256").hexdigest()) != expected:
            raise FetchError(f"its SHA-256 is {found}, not {expected}")
