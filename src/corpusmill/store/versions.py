"""Numbered versions of what a recipe publishes: `web/v3`, `web/candidate-2`, `web/tokens-1`, `web/model-1`."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

from corpusmill.errors import InputError
from corpusmill.store.artifacts import FileInfo
from corpusmill.store.base import FORMAT, MANIFEST, Store
from corpusmill.store.blob import Blob, Damaged

Kind = Literal["release", "candidate", "tokens", "model"]

_PREFIXES: dict[Kind, str] = {"release": "v", "candidate": "candidate-", "tokens": "tokens-", "model": "model-"}


class Approval(BaseModel):
    """A person's decision, such as letting a run past a failed gate."""

    of: str
    by: str
    reason: str
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Rollback(BaseModel):
    to: str
    newest: str
    approval: Approval


class Manifest(BaseModel):
    """A version's `manifest.json`."""

    format: int = FORMAT
    name: str = ""
    kind: Kind
    created: datetime
    run: str
    made_from: str | None = None
    """The version that this one was made from, such as the release behind a set of tokens."""
    recipe: dict[str, JsonValue]
    overrides: dict[str, JsonValue]
    approvals: list[Approval] = []
    counts: dict[str, int]
    stages: list[dict[str, JsonValue]]
    software: dict[str, str]
    files: dict[str, FileInfo] = {}


class Versions:
    """The versions of one recipe in one store."""

    def __init__(self, store: Store, recipe_name: str) -> None:
        self.store = store
        self.recipe_name = recipe_name

    def names(self, kind: Kind) -> list[str]:
        """Oldest first."""
        return [self._name(kind, number) for number in self._numbers(kind)]

    def all_names(self) -> list[str]:
        return [name for kind in _PREFIXES for name in self.names(kind)]

    def get(self, name: str) -> Manifest | None:
        manifest = self.store.read(f"releases/{name}/{MANIFEST}")
        try:
            return None if manifest is None else Manifest.model_validate_json(manifest)
        except ValidationError as error:
            raise InputError(
                f"{self.location(name)}/{MANIFEST} is damaged. Restore it, or remove its folder."
            ) from error

    def require(self, name: str, setting: str) -> Manifest:
        """A version that the user named: `v3` for one of this recipe's, or `web/v3` for any in the store."""
        name = name if "/" in name else f"{self.recipe_name}/{name}"
        if not re.fullmatch(r"\w[\w.-]*/[\w-]+", name) or not (manifest := self.get(name)):
            known = ", ".join(Versions(self.store, name.partition("/")[0]).names("release")[-5:]) or "none"
            raise InputError(f"{setting}: the store has no version {name}. Its newest releases: {known}.")
        return manifest

    def require_documents(self, name: str | None, setting: str) -> Manifest:
        """A release or candidate by name, or else the latest release."""
        manifest = self.require(name, setting) if name else self.latest()
        if manifest is None:
            raise InputError(f"{setting}: {self.recipe_name} has no release yet.")
        if manifest.kind not in ("release", "candidate"):
            raise InputError(f"{setting}: {manifest.name} is no release or candidate.")
        return manifest

    def latest(self, kind: Kind = "release") -> Manifest | None:
        names = self.names(kind)
        if not names:
            return None
        rollback = self.store.read(f"releases/{self.recipe_name}/rollback.json") if kind == "release" else None
        # A rollback lapses by itself with the next release, so that publishing stays one atomic step.
        last = Rollback.model_validate_json(rollback) if rollback else None
        name = last.to if last and last.newest == names[-1] else names[-1]
        if manifest := self.get(name):
            return manifest
        # To answer that there is none would let the next run past the drift check.
        remedy = "remove its folder" if name == names[-1] else "promote another release"
        raise InputError(f"{self.location(name)}/{MANIFEST} is missing. Restore it, or {remedy}.")

    def roll_back(self, release: Manifest, approval: Approval) -> None:
        rollback = Rollback(to=release.name, newest=self.names("release")[-1], approval=approval)
        self.store.write(f"releases/{self.recipe_name}/rollback.json", rollback.model_dump_json(indent=1))

    def location(self, name: str) -> str:
        return self.store.location(f"releases/{name}")

    def blobs(self, manifest: Manifest) -> list[Blob]:
        folder = f"releases/{manifest.name}"
        return [self.store.blob(folder, name, info.digest, info.size) for name, info in manifest.files.items()]

    def documents(self, manifest: Manifest) -> list[Blob]:
        return [blob for blob in self.blobs(manifest) if blob.name.startswith("documents/")]

    def verify(self, manifest: Manifest) -> None:
        expected = {blob.name: blob for blob in self.blobs(manifest)}
        intact = self.store.each(lambda blob: blob.is_intact(), expected.values())
        problems = [f"{name} is missing or damaged" for name, sound in zip(expected, intact, strict=True) if not sound]
        for folder in {name.rpartition("/")[0] for name in expected} - {""}:
            found = (f"{folder}/{child}" for child in self.store.children(f"releases/{manifest.name}/{folder}"))
            problems += [f"{name} is not in the manifest" for name in found if name not in expected]
        if problems:
            raise InputError("\n".join(f"{manifest.name}: {problem}" for problem in problems))

    def publish(
        self, draft: Manifest, files: Mapping[str, Blob], readme: Callable[[Manifest], str] | None = None
    ) -> Manifest:
        """Give the files the next number, unless the latest version holds them already."""
        listing = {name: FileInfo(digest=blob.digest, size=blob.size) for name, blob in files.items()}
        number = 0
        while True:
            number = max([number, *self._numbers(draft.kind)]) + 1
            latest = self.latest(draft.kind)
            if latest and latest.files == listing and _interchangeable(latest, draft) and self._is_whole(latest):
                return latest
            for blob in files.values():
                blob.check()
            new = draft.model_copy(update={"name": self._name(draft.kind, number), "files": listing})
            if self.store.assemble(
                files, f"releases/{new.name}", new.model_dump_json(indent=1), readme(new) if readme else None
            ):
                return new

    def _is_whole(self, manifest: Manifest) -> bool:
        """As far as can be told without fetching it."""
        sizes = cache(lambda folder: self.store.sizes(f"releases/{manifest.name}/{folder}".rstrip("/")))
        with suppress(Damaged):
            for blob in self.blobs(manifest):
                folder, _, file = blob.name.rpartition("/")
                if sizes(folder).get(file) != blob.size:
                    return False
                blob.check()
            return True
        return False

    def _name(self, kind: Kind, number: int) -> str:
        return f"{self.recipe_name}/{_PREFIXES[kind]}{number}"

    def _numbers(self, kind: Kind) -> list[int]:
        children = self.store.children(f"releases/{self.recipe_name}")
        numbers = [int(found[1]) for child in children if (found := re.fullmatch(_PREFIXES[kind] + r"(\d+)", child))]
        committed = self.store.each(self.store.is_committed, (f"releases/{self._name(kind, n)}" for n in numbers))
        return sorted(compress(numbers, committed))


def is_release_folder(folder: Path) -> bool:
    """Whether it is a release or candidate, in a store or copied out of one."""
    return (folder / MANIFEST).is_file() and (folder / "documents").is_dir()


def _interchangeable(old: Manifest, new: Manifest) -> bool:
    """Whether one may stand for the other, given the same files. Any but a release also records a trial."""
    return new.kind == "release" or (old.made_from, old.overrides) == (new.made_from, new.overrides)
