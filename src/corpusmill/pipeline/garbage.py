"""Finding what a store no longer needs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

from pydantic import ValidationError

from corpusmill.pipeline.results import RunRecord, read_result
from corpusmill.store.artifacts import Artifact
from corpusmill.store.base import CLAIM, MANIFEST, SCRATCH, Store
from corpusmill.store.versions import Kind, Manifest, Versions

RESUMABLE_FOR = timedelta(days=7)
"""Since its last task. A run that has not ended may be between two tasks, or waiting for an approval."""
_WRITTEN_WITHIN = timedelta(minutes=1)  # A run's first record is written without holding the store.
_KEYED = re.compile(r"[0-9a-f]{32}(\.lock)?")  # The store's folder may also hold the user's own `checkpoints/`.


def garbage(store: Store, recipe_name: str, keep: int | None) -> list[str]:
    """What can go, in an order that is safe to interrupt. Hold the store alone from before this until it is gone.

    With `keep`, that includes all but that many of the recipe's newest versions of each kind.
    """
    manifests = {manifest.name: manifest for manifest in _all_versions(store)}
    runs = dict(_all_runs(store))
    ended = {name for name, record in runs.items() if _ended_well(store, name, record)}
    resuming = {name for name in runs.keys() - ended if _age(store, name) < RESUMABLE_FOR}
    live = set(resuming)
    for recipe in store.children("runs"):
        # The next refresh starts from the newest run, or from the newest one that was neither a trial nor a failure.
        own = [name for name in runs if name.startswith(f"runs/{recipe}/")]
        live.update(own[-1:], [name for name in own if name in ended and not runs[name].options.overrides][-1:])

    needed = {thing for name in live for thing in _used_by(store, name)}
    old = _old_versions(Versions(store, recipe_name), keep)
    settings = json.dumps(
        [[runs[name].settings, runs[name].options.from_release] for name in live]
        + [manifest.recipe for manifest in manifests.values() if manifest.name not in old]
    )
    old -= {name for name in old if name in needed or _mentions(settings, name)}
    while lineage := old & {manifest.made_from for manifest in manifests.values() if manifest.name not in old}:
        old -= lineage

    behind = {f"runs/{name.partition('/')[0]}/{one.run}" for name, one in manifests.items() if name not in old}
    needed.update(thing for name in behind - live for thing in _used_by(store, name))
    artifacts = (name for step in _inside(store, "artifacts") for name in _keyed(store, step))
    unclaimed = [name for name in artifacts if name not in needed]
    # A stage that is under way, or was killed, has not recorded its artifacts yet.
    makers = store.each(lambda name: _maker(store, name) if resuming else None, unclaimed)
    at_work = {runs[name].id for name in resuming}
    versions = (name for recipe in _inside(store, "releases") for name in _inside(store, recipe))
    temporary = (name for name in _inside(store, "scratch") if name.startswith(SCRATCH))
    return [
        *(name for name in temporary if _age(store, name) > _WRITTEN_WITHIN),
        *(f"releases/{name}" for name in manifests if name in old),
        *(name for name in runs if name not in live and name not in behind),
        *(name for name in versions if _is_abandoned(store, name)),
        *(name for name, maker in zip(unclaimed, makers, strict=True) if maker not in at_work),
        *(() if resuming else _keyed(store, "checkpoints")),
    ]


def _inside(store: Store, folder: str) -> list[str]:
    return [f"{folder}/{child}" for child in store.children(folder)]


def _keyed(store: Store, folder: str) -> list[str]:
    return [f"{folder}/{child}" for child in store.children(folder) if _KEYED.fullmatch(child)]


def _maker(store: Store, artifact: str) -> str | None:
    with suppress(ValidationError):
        return Artifact.model_validate_json(store.read(f"{artifact}/{MANIFEST}") or b"").run
    return None


def _is_abandoned(store: Store, version: str) -> bool:
    """Whether a run claimed it in a bucket, and never got to its manifest."""
    unfinished = not store.is_committed(version) and CLAIM in store.sizes(version)
    return unfinished and _age(store, version) > RESUMABLE_FOR


def _all_versions(store: Store) -> Iterator[Manifest]:
    for recipe in store.children("releases"):
        versions = Versions(store, recipe)
        yield from (manifest for name in versions.all_names() if (manifest := versions.get(name)))


def _old_versions(versions: Versions, keep: int | None) -> set[str]:
    if keep is None:
        return set()
    latest = versions.latest()
    old = {name for kind in get_args(Kind) for name in versions.names(kind)[:-keep]}
    return old - {latest.name} if latest else old


def _mentions(settings: str, version: str) -> bool:
    """Whether a recipe pins the version, as `against` does: by its short name, its full name or its folder."""
    return any(ending in settings for ending in (f'"{version.partition("/")[2]}"', f'{version}"', f"{version}/"))


def _all_runs(store: Store) -> Iterator[tuple[str, RunRecord]]:
    """A folder without a readable record is left alone."""
    for name in (name for recipe in _inside(store, "runs") for name in _inside(store, recipe)):
        with suppress(ValidationError):
            yield name, RunRecord.model_validate_json(store.read(f"{name}/run.json") or b"")


def _used_by(store: Store, run: str) -> Iterator[str]:
    """The names of its versions and artifacts. Results are large, so one is in memory at a time."""
    for result in filter(None, (read_result(store, name) for name in _inside(store, run))):
        yield from filter(None, [result.published])
        yield from (job.artifact.name for jobs in result.steps.values() for job in jobs)


def _ended_well(store: Store, run: str, record: RunRecord) -> bool:
    last = read_result(store, f"{run}/{record.last_stage}.json")
    return last is not None and not last.error


def _age(store: Store, name: str) -> timedelta:
    return datetime.now(UTC) - store.modified(name)
