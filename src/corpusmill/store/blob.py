"""A file together with the digest of its bytes, which is all that cache keys know of it."""

import json
import shutil
from dataclasses import dataclass
from functools import lru_cache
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
        if not self.path.is_file() or (status := self.path.stat()).st_size != self.size:
            return False
        return _current_digest(self.path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns) == self.digest

    def check(self) -> None:
        """Raise `Damaged` unless what was or will be read from the file can be trusted."""
        if not self.is_intact():
            raise Damaged(self.location)


@lru_cache(maxsize=1 << 16)
def _current_digest(path: Path, *_status: int) -> str:
    return Blob.of(path).digest


def digest_of(value: object) -> str:
    """The digest of anything that JSON can hold, whatever the order of its keys."""
    return mmh3.mmh3_x64_128_digest(json.dumps(value, sort_keys=True).encode()).hex()
