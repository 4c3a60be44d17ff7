"""The list of a recipe's versions."""

import json
from dataclasses import dataclass
from typing import Any

from corpusmill.store.versions import Manifest, Versions

HEADER = ("version", "created (UTC)", "documents", "MB", "notes")


@dataclass(frozen=True)
class Entry:
    manifest: Manifest
    path: str
    is_latest: bool

    def row(self) -> tuple[str, str, str, str, str]:
        manifest = self.manifest
        notes = ["latest"] if self.is_latest else []
        if manifest.made_from:
            notes.append(f"from {manifest.made_from}")
        if manifest.kind in ("release", "candidate"):
            notes += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in manifest.overrides.items()]
            notes += [f"{one.of} by {one.by}{f': {one.reason}' if one.reason else ''}" for one in manifest.approvals]
            documents = f"{manifest.counts['documents_out']:,}"
        else:
            documents = ""
        size = sum(info.size for info in manifest.files.values()) / 1e6
        return manifest.name, f"{manifest.created:%Y-%m-%d %H:%M}", documents, f"{size:,.1f}", "; ".join(notes)

    def as_json(self) -> dict[str, Any]:
        fields = {"name", "kind", "created", "made_from", "overrides", "approvals", "counts"}
        return {**self.manifest.model_dump(mode="json", include=fields), "path": self.path, "latest": self.is_latest}


def listing(versions: Versions) -> list[Entry]:
    """Newest first."""
    latest = versions.latest()
    manifests = [manifest for name in versions.all_names() if (manifest := versions.get(name))]
    return [
        Entry(manifest, versions.location(manifest.name), latest is not None and manifest.name == latest.name)
        for manifest in sorted(manifests, key=lambda manifest: manifest.created, reverse=True)
    ]
