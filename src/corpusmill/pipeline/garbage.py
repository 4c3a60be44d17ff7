"""Finding what a store no longer needs."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import get_args

from corpusmill.pipeline.results import RunRecord, StageResult
from corpusmill.store.folder import Store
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
    resuming = any(_may_resume(record, results[name]) for name, record in runs.items())
    return [
        *(f"releases/{name}" for name in manifests if name in old),
        *(name for name in runs if name not in live),
        *(name for name in artifacts if name not in needed),
        *(
            f"scratch/{name}"
            for name in store.children("scratch")
            if _age(store, f"scratch/{name}") > timedelta(hours=1)
        ),
        *(f"checkpoints/{name}" for name in store.children("checkpoints") if not resuming),
    ]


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
