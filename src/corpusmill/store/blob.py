"""A file together with the digest of its bytes, which is all that cache keys know of it."""

import json
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

import mmh3


class Damaged(Exception):
    """The file at the location that is its argument is gone, or no longer has its digest."""


@dataclass(frozen=True)
class Blob:
    name: str
    """Its name within its artifact, or its path below the fixed part of the pattern that found it."""
    location: str
    digest: str
    size: int

    @staticmethod
    def of(path: Path, name: str | None = None) -> "Blob":
        hasher, size = mmh3.mmh3_x64_128(), 0
        with path.open("rb", buffering=0) as file:
            while block := file.read(1 << 18):
                hasher.update(block)
                size += len(block)
        return Blob(name or path.name, str(path), hasher.digest().hex(), size)

    @property
    def path(self) -> Path:
        """The file on this machine."""
        return Path(self.location)

    def open(self) -> BinaryIO:
        """For reading a part of the file, where `path` would fetch all of it."""
        return self.path.open("rb")

    def read(self) -> bytes:
        self.check()
        return self.path.read_bytes()

    def link_as(self, target: Path) -> None:
        """Give the file a second name, which takes no more room."""
        try:
            target.hardlink_to(self.path)
        except OSError:  # Some file systems have no hard links.
            shutil.copyfile(self.path, target)

    def is_intact(self) -> bool:
        """Whether the file still has this digest. It is read once a process, unless it was written to since."""
        try:
            return _current_digest(self.location, stamp_of(self.location)) == self.digest
        except (FileNotFoundError, NotADirectoryError):
            return False

    def check(self) -> None:
        """Raise `Damaged` unless what was or will be read from the file can be trusted."""
        if not self.is_intact():
            raise Damaged(self.location)


def stamp_of(path: str | Path) -> str:
    """It changes whenever the file is written to, even if its date is then set back."""
    status = os.stat(path)  # noqa: PTH116 (a job may have 100,000 inputs, and a Path costs more than the call)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@cache  # With a limit, jobs that share more inputs than that would each read all of them again.
def _current_digest(location: str, _stamp: str) -> str:
    return Blob.of(Path(location)).digest


def digest_of(value: object) -> str:
    """The digest of anything that JSON can hold, whatever the order of its keys."""
    return mmh3.mmh3_x64_128_digest(json.dumps(value, sort_keys=True).encode()).hex()
