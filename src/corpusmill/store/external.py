"""Files that a recipe points at: sources by pattern, and models by path, URL or hub name."""

import glob
import hashlib
import re
import shutil
import tempfile
import urllib.request
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from corpusmill.errors import InputError
from corpusmill.store.blob import Blob, digest_of

_HUB_NAME = re.compile(r"(?:hf://)?(?P<repository>\w[\w.-]*/[\w.-]+)(?:/(?P<file>.+))?")


def match_files(pattern: str, base: Path) -> dict[str, Path]:
    """The files that a path, folder or glob names, sorted by their path below the pattern's fixed part."""
    whole = base / Path(pattern).expanduser()
    if whole.is_file():
        return {whole.name: whole}
    parts = ("**", "*") if whole.is_dir() else Path(pattern).expanduser().parts
    fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    root = whole if whole.is_dir() else base.joinpath(*parts[:fixed])
    names = glob.glob("/".join(parts[fixed:]), root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden files)
    return {name: root / name for name in sorted(set(names)) if not (root / name).is_dir()}


def find_files(pattern: str, base: Path, setting: str) -> list[Blob]:
    """As `match_files`, with digests. Matching nothing is an error."""
    files = match_files(pattern, base)
    if not files:
        raise InputError(f"{setting}: no file matches {pattern!r} (paths are relative to {base})")
    try:
        return [Blob.of(path, name) for name, path in files.items()]
    except OSError as error:
        raise InputError(f"{setting}: cannot read {error.filename}: {error.strerror}") from error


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
            return Blob.of(_download(location, sha256))
        except (OSError, ValueError) as error:
            raise InputError(f"{setting}: could not download {location}: {error}. {advice}") from error
    hub = _HUB_NAME.fullmatch(location)
    looks_local = (base / location.partition("/")[0]).is_dir() or (hub and not hub["file"] and local.name == filename)
    if not hub or looks_local or not (hub["file"] or filename):
        raise InputError(f"{setting}: there is no file {local}")
    from huggingface_hub import hf_hub_download

    try:
        return Blob.of(Path(hf_hub_download(hub["repository"], hub["file"] or filename)))
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{setting}: {location!r} is no file here, and the Hugging Face hub did not serve it: {reason} {advice}"
        ) from error


def _download(url: str, sha256: str | None) -> Path:
    folder = user_cache_path("corpusmill") / "downloads" / digest_of([url, sha256])
    target = folder / (PurePosixPath(url.partition("?")[0]).name or "download")
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            partial = Path(private, "partial")
            with urllib.request.urlopen(url, timeout=30) as response, partial.open("w+b") as file:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise ValueError("the connection closed early")
                file.seek(0)
                if sha256 and (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256:
                    raise ValueError(f"its SHA-256 is {found}, not {sha256}")
            partial.replace(target)
    return target
