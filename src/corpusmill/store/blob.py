"""A file together with the digest of its bytes, which is all that cache keys know of it."""

import json
from dataclasses import dataclass
from pathlib import Path

import mmh3


@dataclass(frozen=True)
class Blob:
    name: str
    """Its name within its artifact, or its path below the fixed part of the pattern that found it."""
    location: str
    digest: str
    size: int

    @classmethod
    def of(cls, path: Path, name: str | None = None) -> "Blob":
        hasher, size = mmh3.mmh3_x64_128(), 0
        with path.open("rb", buffering=0) as file:
            while block := file.read(1 << 18):
                hasher.update(block)
                size += len(block)
        return cls(name or path.name, str(path), hasher.digest().hex(), size)

    @property
    def path(self) -> Path:
        """The file on this machine."""
        return Path(self.location)


def digest_of(value: object) -> str:
    """The digest of anything that JSON can hold, whatever the order of its keys."""
    return mmh3.mmh3_x64_128_digest(json.dumps(value, sort_keys=True).encode()).hex()
