"""Artifacts: the immutable output of one job, found by a key that covers all that the job could see."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from corpusmill.store.blob import Blob, digest_of
from corpusmill.store.folder import MANIFEST, Store

Counts = Mapping[str, int]


class FileInfo(BaseModel):
    digest: str
    size: int


class Identity(BaseModel):
    """What an artifact is a function of. Locations and worker counts are not in it."""

    step: str
    revision: int
    settings: JsonValue
    part: JsonValue
    inputs: dict[str, str]

    @property
    def key(self) -> str:
        return digest_of(self.model_dump())

    @property
    def name(self) -> str:
        return f"artifacts/{self.step}/{self.key}"


class Artifact(BaseModel):
    name: str
    identity: Identity
    files: dict[str, FileInfo]
    counts: dict[str, int]
    cpu_seconds: float

    def blobs(self, store: Store) -> list[Blob]:
        return [
            Blob(file, store.location(f"{self.name}/{file}"), info.digest, info.size)
            for file, info in self.files.items()
        ]


def find(store: Store, name: str) -> Artifact | None:
    """The artifact, if it is there and whole. One that lost a file is removed, so that it gets built again."""
    manifest = store.read(f"{name}/{MANIFEST}")
    if manifest is None:
        return None
    try:
        artifact = Artifact.model_validate_json(manifest)
    except ValidationError:
        store.remove(name)
        return None
    sizes = store.sizes(name)
    if any(sizes.get(file) != info.size for file, info in artifact.files.items()):
        store.remove(name)
        return None
    return artifact


def artifact_holding(store: Store, blob: Blob) -> str | None:
    """The name of the artifact that a file belongs to; None for any other file."""
    below = blob.location.removeprefix(store.location("artifacts") + "/")
    return None if below == blob.location else f"artifacts/{below.rpartition('/')[0]}"


def build(store: Store, identity: Identity, write: Callable[[Path], Counts | None]) -> Artifact:
    """Have `write` fill a private folder, then publish it. If another run was faster, its result is used."""
    with store.scratch() as folder:
        started = time.process_time()
        counts = write(folder) or {}
        blobs = [Blob.of(path) for path in sorted(folder.iterdir())]
        artifact = Artifact(
            name=identity.name,
            identity=identity,
            files={blob.name: FileInfo(digest=blob.digest, size=blob.size) for blob in blobs},
            counts={name: int(count) for name, count in counts.items()},
            cpu_seconds=time.process_time() - started,
        )
        while not store.commit(folder, artifact.name, artifact.model_dump_json(indent=1)):
            if theirs := find(store, artifact.name):
                return theirs
            store.remove(artifact.name)
            (folder / MANIFEST).unlink()
        return artifact
