"""Finding what a store no longer needs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

from pydantic import ValidationError

from corpusmill.pipeline.results import RunRecord, StageResult
from corpusmill.store.artifacts import Artifact
from corpusmill.store.base import MANIFEST, Store
from corpusmill.store.versions import Kind, Manifest, Versions

RESUMABLE_FOR = timedelta(days=7)
"""A run that has not ended may be between two tasks, or waiting for an approval."""


def garbage(store: Store, recipe_name: str, keep: int | None) -> list[str]:
    """What can go, in an order that is safe to interrupt. Hold the store alone from before this until it is gone.

    With `keep`, that includes all but that many of the recipe's newest versions of each kind.
    """
    manifests = {manifest.name: manifest for manifest in _all_versions(store)}
    runs = {
        f"runs/{recipe}/{run}": RunRecord.model_validate_json(record)
        for recipe in store.children("runs")
        for run in store.children(f"runs/{recipe}")
        if (record := store.read(f"runs/{recipe}/{run}/run.json"))
    }
    results = {name: _results(store, name) for name in runs}
    live = {name for name, record in runs.items() if _may_resume(record, results[name])}
    for recipe in store.children("runs"):
        # The next refresh starts from the newest run, or from the newest one that was neither a trial nor a failure.
        own = [name for name in runs if name.startswith(f"runs/{recipe}/")]
        sound = [name for name in own if not runs[name].options.overrides and _ended_well(runs[name], results[name])]
        live.update(own[-1:], sound[-1:])

    old = _old_versions(Versions(store, recipe_name), keep)
    settings = json.dumps(
        [runs[name].settings for name in live] + [m.recipe for m in manifests.values() if m.name not in old]
    )
    in_use = {result.published for name in live for result in results[name]}
    old -= {name for name in old if name in in_use or _mentions(settings, name)}
    while lineage := old & {manifest.made_from for manifest in manifests.values() if manifest.name not in old}:
        old -= lineage

    live |= {f"runs/{name.partition('/')[0]}/{manifest.run}" for name, manifest in manifests.items() if name not in old}
    jobs = (job for name in live for result in results.get(name, ()) for jobs in result.steps.values() for job in jobs)
    needed = {job.artifact.name for job in jobs}
    artifacts = [
        f"artifacts/{step}/{key}" for step in store.children("artifacts") for key in store.children(f"artifacts/{step}")
    ]
    resuming = {record.id for name, record in runs.items() if _may_resume(record, results[name])}
    unclaimed = [name for name in artifacts if name not in needed]
    # A stage that is under way, or was killed, has not recorded its artifacts yet.
    makers = store.each(lambda name: _maker(store, name) if resuming else None, unclaimed)
    unfinished = (
        f"{recipe}/{child}" for recipe in store.children("releases") for child in store.children(f"releases/{recipe}")
    )
    return [
        *(f"releases/{name}" for name in manifests if name in old),
        *(name for name in runs if name not in live),
        *(f"releases/{name}" for name in unfinished if _is_abandoned(store, f"releases/{name}")),
        *(name for name, maker in zip(unclaimed, makers, strict=True) if maker not in resuming),
        *(
            f"scratch/{name}"
            for name in store.children("scratch")
            if _age(store, f"scratch/{name}") > timedelta(hours=1)
        ),
        *(f"checkpoints/{name}" for name in store.children("checkpoints") if not resuming),
    ]


def _maker(store: Store, artifact: str) -> str | None:
    with suppress(ValidationError):
        return Artifact.model_validate_json(store.read(f"{artifact}/{MANIFEST}") or b"").run
    return None


def _is_abandoned(store: Store, version: str) -> bool:
    """Whether a run claimed it in a bucket, and never got to its manifest."""
    return not store.is_committed(version) and _age(store, version) > RESUMABLE_FOR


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


def _results(store: Store, run: str) -> list[StageResult]:
    files = (store.read(f"{run}/{name}") for name in store.children(run) if name != "run.json")
    return [StageResult.model_validate_json(file) for file in files if file]


def _ended_well(record: RunRecord, results: list[StageResult]) -> bool:
    return any(result.name == record.last_stage and not result.error for result in results)


def _may_resume(record: RunRecord, results: list[StageResult]) -> bool:
    return not _ended_well(record, results) and datetime.now(UTC) - record.started < RESUMABLE_FOR


def _age(store: Store, name: str) -> timedelta:
    return datetime.now(UTC) - store.modified(name)
