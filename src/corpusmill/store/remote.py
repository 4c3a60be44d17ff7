"""Files on S3 and on the Hugging Face hub. Listing them fetches nothing; a job fetches the ones that it reads."""

import glob
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from corpusmill.store.base import MARKER
from corpusmill.store.blob import Blob, Damaged, digest_of
from corpusmill.store.clients import client, reaching
from corpusmill.store.copies import local_copy, private_folder

_IN_A_STORE = re.compile(r"(.*/)(artifacts|releases|runs)/")
_BYTES_WORTH_RANGES = 1 << 20


@dataclass(frozen=True)
class RemoteBlob(Blob):
    """A file in a bucket store."""

    @property
    def path(self) -> Path:
        return local_copy(self.digest, self.location.rpartition("/")[2], self._fetch)

    def open(self) -> BinaryIO:
        in_ranges = self.size >= _BYTES_WORTH_RANGES and self.is_as_written()
        return io.BufferedReader(_Ranges(self)) if in_ranges else super().open()

    def is_as_written(self) -> bool:
        """S3 guards an object's bytes, and drops its metadata when anyone replaces it. So this needs no fetch."""
        with self.reading() as remote:
            return bool(remote.metadata(self.location).get("digest") == self.digest)

    def read(self) -> bytes:
        return self.path.read_bytes()

    def is_intact(self) -> bool:
        with suppress(Damaged), private_folder() as folder:
            self._fetch(folder / "file")
            return True
        return False

    def check(self) -> None:
        """It is checked as it is fetched."""

    @contextmanager
    def reading(self) -> Iterator[Any]:
        try:
            with reaching(self.location):
                yield client(self.location)
        except FileNotFoundError:
            raise Damaged(self.location) from None

    def _fetch(self, target: Path) -> None:
        with self.reading() as remote:
            remote.get_file(self.location, str(target))
        if self._digest_after_fetching(target) != self.digest:
            raise Damaged(self.location)

    def _digest_after_fetching(self, copy: Path) -> str:
        return Blob.of(copy).digest


@dataclass(frozen=True)
class ListedBlob(RemoteBlob):
    """One of the user's files. The server's own mark of its contents stands in for their digest."""

    def is_as_written(self) -> bool:
        return False

    def _digest_after_fetching(self, copy: Path) -> str:
        with self.reading() as remote:
            return _mark(remote.info(self.location) | {"size": copy.stat().st_size})


def list_files(pattern: str) -> list[Blob]:
    """As `external.match_files`."""
    scheme, _, path = pattern.rstrip("/").partition("://")
    try:
        with reaching(pattern):
            remote = client(pattern)
            if not glob.has_magic(path) and remote.isdir(path):
                path += "/**"
            parts = path.split("/")
            fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
            listing: dict[str, dict[str, Any]] = remote.glob(path, detail=True)
            folders = {found[1] for name in listing if (found := _IN_A_STORE.match(name))}
            stores = tuple(one for one in folders if one.count("/") > fixed and remote.exists(one + MARKER))
    except FileNotFoundError:
        return []
    blobs: list[Blob] = []
    for name, details in sorted(listing.items()):
        below = name.split("/")[fixed:]
        hidden = name.startswith(stores) or any(not part or part.startswith(".") for part in below)
        if details["type"] == "file" and not hidden:
            blobs.append(ListedBlob("/".join(below), f"{scheme.lower()}://{name}", _mark(details), details["size"]))
    return blobs


def _mark(details: dict[str, Any]) -> str:
    return digest_of([(details.get("ETag") or details["blob_id"]).strip('"'), details["size"]])


class _Ranges(io.RawIOBase):
    def __init__(self, blob: RemoteBlob) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._blob.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._blob.size - self._position)
        if count <= 0:
            return 0
        with self._blob.reading() as remote:
            part = remote.cat_file(self._blob.location, start=self._position, end=self._position + count)
        if len(part) != count:
            raise Damaged(self._blob.location)
        buffer[:count] = part
        self._position += count
        return count
