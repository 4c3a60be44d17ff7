"""Numbered versions of what a recipe publishes: `web/v3`, `web/candidate-2`, `web/tokens-1`, `web/model-1`."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, JsonValue

from corpusmill.errors import InputError
from corpusmill.store.artifacts import FileInfo
from corpusmill.store.blob import Blob
from corpusmill.store.folder import FORMAT, MANIFEST, Store

Kind = Literal["release", "candidate", "tokens", "model"]

_PREFIXES: dict[Kind, str] = {"release": "v", "candidate": "candidate-", "tokens": "tokens-", "model": "model-"}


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

    def get(self, name: str) -> Manifest | None:
        manifest = self.store.read(f"releases/{name}/{MANIFEST}")
        return Manifest.model_validate_json(manifest) if manifest else None

    def require(self, name: str, setting: str) -> Manifest:
        """A version that the user named: `v3` for one of this recipe's, or `web/v3` for any in the store."""
        name = name if "/" in name else f"{self.recipe_name}/{name}"
        if not re.fullmatch(r"\w[\w.-]*/[\w-]+", name) or not (manifest := self.get(name)):
            known = ", ".join(Versions(self.store, name.partition("/")[0]).names("release")[-5:]) or "none"
            raise InputError(f"{setting}: the store has no version {name}. Its newest releases: {known}.")
        return manifest

    def latest(self, kind: Kind = "release") -> Manifest | None:
        names = self.names(kind)
        return self.get(names[-1]) if names else None

    def location(self, name: str) -> str:
        return self.store.location(f"releases/{name}")

    def blobs(self, manifest: Manifest) -> list[Blob]:
        folder = self.location(manifest.name)
        return [Blob(name, f"{folder}/{name}", info.digest, info.size) for name, info in manifest.files.items()]

    def publish(self, draft: Manifest, files: Mapping[str, Blob]) -> tuple[Manifest, bool]:
        """Give the files the next number, unless the newest version holds them already. Also says if it is new."""
        listing = {name: FileInfo(digest=blob.digest, size=blob.size) for name, blob in files.items()}
        while True:
            number = max(self._numbers(draft.kind), default=0) + 1
            latest = self.latest(draft.kind)
            if latest and (latest.files, latest.made_from) == (listing, draft.made_from):
                return latest, False
            manifest = draft.model_copy(update={"name": self._name(draft.kind, number), "files": listing})
            if self.store.assemble(files, f"releases/{manifest.name}", manifest.model_dump_json(indent=1)):
                return manifest, True

    def _name(self, kind: Kind, number: int) -> str:
        return f"{self.recipe_name}/{_PREFIXES[kind]}{number}"

    def _numbers(self, kind: Kind) -> list[int]:
        children = self.store.children(f"releases/{self.recipe_name}")
        return sorted(int(found[1]) for child in children if (found := re.fullmatch(_PREFIXES[kind] + r"(\d+)", child)))
