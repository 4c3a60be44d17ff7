"""Artifacts: the immutable output of one job, found by a key that covers all that the job could see."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from corpusmill.store.base import MANIFEST, Store
from corpusmill.store.blob import Blob, digest_of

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
    contents: str
    """The subfolder with the files. It is named after them, so writers that disagree cannot mix theirs."""
    files: dict[str, FileInfo]
    counts: dict[str, int]
    run: str
    """The run that computed it."""
    cpu_seconds: float

    def blobs(self, store: Store) -> list[Blob]:
        folder = f"{self.name}/{self.contents}"
        return [store.blob(folder, file, info.digest, info.size) for file, info in self.files.items()]


def find(store: Store, name: str) -> Artifact | None:
    """The artifact, if it is there and whole. One that lost a file is removed, so that it gets built again."""
    manifest = store.read(f"{name}/{MANIFEST}")
    if manifest is None:
        return None
    with suppress(ValidationError):
        artifact = Artifact.model_validate_json(manifest)
        sizes = store.sizes(f"{name}/{artifact.contents}")
        whole = all(sizes.get(file) == info.size for file, info in artifact.files.items())
        if whole and (artifact.name, artifact.contents) == (name, _contents(artifact.files)):
            return artifact
    store.remove(name)
    return None


def artifact_at(store: Store, location: str) -> str | None:
    """The name of the artifact that a file belongs to; None for any other file."""
    below = location.removeprefix(store.location("artifacts") + "/")
    return None if below == location else "/".join(["artifacts", *below.split("/")[:2]])


def build(store: Store, identity: Identity, run: str, write: Callable[[Path], Counts | None]) -> Artifact:
    """Have `write` fill a private folder, then publish it. If another run was faster, its result is used."""
    with store.scratch() as folder:
        started, out = time.process_time(), folder / "files"
        out.mkdir()
        counts = write(out) or {}
        blobs = [Blob.of(path) for path in sorted(out.iterdir())]
        files = {blob.name: FileInfo(digest=blob.digest, size=blob.size) for blob in blobs}
        artifact = Artifact(
            name=identity.name,
            identity=identity,
            contents=_contents(files),
            files=files,
            counts={name: int(count) for name, count in counts.items()},
            run=run,
            cpu_seconds=time.process_time() - started,
        )
        out.rename(folder / artifact.contents)
        while not store.commit(folder, artifact.name, artifact.model_dump_json(indent=1)):
            if theirs := find(store, artifact.name):
                return theirs
            store.remove(artifact.name)
        return artifact


def _contents(files: Mapping[str, FileInfo]) -> str:
    return digest_of({name: info.digest for name, info in files.items()})[:12]
