"""From a step to its jobs and their cache keys."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic_core import to_jsonable_python

from corpusmill.contract.graph import Graph
from corpusmill.contract.stage import Files, Input, Job, ModelFile, Output, Released, Step, listed
from corpusmill.errors import InputError
from corpusmill.pipeline.run import Run
from corpusmill.recipe import Recipe
from corpusmill.store.artifacts import Identity
from corpusmill.store.base import SCRATCH
from corpusmill.store.blob import Blob, digest_of
from corpusmill.store.clients import without_credentials
from corpusmill.store.external import Digests, find_files, find_model
from corpusmill.store.versions import Versions


def plan_jobs(step: Step, run: Run) -> list[Job[Any]]:
    shared = {
        name: [blob for source in listed(given) for blob in _resolve(source, run)]
        for name, given in step.shared.items()
    }
    jobs = list(_shard_jobs(step, shared, run)) if step.per_shard else [Job(step.settings, shared)]
    if step.split:
        split = resolve_name(step.split)
        return [part for job in jobs for part in split(job)]
    return jobs


def identities(step: Step, jobs: Sequence[Job[Any]]) -> Iterator[Identity]:
    # Every partition may get the same list of every shard, which is then digested once.
    lists = {id(blobs): blobs for job in jobs for blobs in job.inputs.values()}
    digests = {key: digest_of([blob.digest for blob in blobs]) for key, blobs in lists.items()}
    for job in jobs:
        yield Identity(
            step=step.name,
            revision=step.revision,
            settings=to_jsonable_python(job.settings, inf_nan_mode="strings"),
            part=to_jsonable_python(job.part),
            inputs={name: digests[id(blobs)] for name, blobs in job.inputs.items() if blobs},
        )


def changes(before: Identity | None, after: Identity) -> Iterator[str]:
    """Why a job that the last run had as `before` must be computed now."""
    if before is None:
        yield "new"
    elif before == after:
        yield "its artifact is gone"
    else:
        if before.revision != after.revision:
            yield "corpusmill's method changed"
        yield from changed_settings(before.settings, after.settings)
        if before.part != after.part:
            yield "it covers another part of the input"
        for name in {**before.inputs, **after.inputs}:
            if before.inputs.get(name) != after.inputs.get(name):
                yield f"input `{name}` changed"


def changed_settings(before: object, after: object) -> Iterator[str]:
    old, new = dict(_leaves(before)), dict(_leaves(after))
    for path in {**old, **new}:
        if old.get(path) != new.get(path):
            shown = (json.dumps(side[path], ensure_ascii=False) if path in side else "unset" for side in (old, new))
            yield f"{'.'.join(path) or 'setting'}: {' → '.join(shown)}"


def _leaves(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value


def check_inputs(recipe: Recipe, graph: Graph) -> dict[str, str]:
    """What each setting that names files finds, or an error that lists every one that finds nothing."""
    versions = Versions(recipe.open_store(graph.base), recipe.name)
    sources = dict.fromkeys(
        source for stage in graph.stages.values() for step in stage.steps for source in step.inputs()
    )
    found: dict[str, list[Blob]] = {}
    problems = []
    for source in sources:
        if not isinstance(source, Output):
            try:
                found.setdefault(source.setting, []).extend(_resolve_named(source, graph.base, versions))
            except InputError as error:
                problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return {
        setting: f"{len(blobs):,} file{'s' * (len(blobs) > 1)}, {sum(blob.size for blob in blobs) / 1e6:,.2f} MB"
        for setting, blobs in found.items()
    }


def _resolve(source: Input, run: Run) -> list[Blob]:
    if isinstance(source, Output):
        return run.blobs(source)
    if isinstance(source, Files) and run.recipe.max_tasks > 1:
        return _find_for_many_tasks(source, run)
    return _resolve_named(source, run.base, run.versions)


def _find_for_many_tasks(files: Files, run: Run) -> list[Blob]:
    """Each task of a run plans the whole step, and only the first should read every local file to do so."""
    name = SCRATCH + digest_of([run.record.id, files.setting, without_credentials(files.pattern)])
    known: Digests = json.loads(run.store.read(name) or "{}")
    before = len(known)
    blobs = find_files(files.pattern, run.base, files.setting, known)
    if len(known) > before:
        run.store.write(name, json.dumps(known))
    return blobs


def _resolve_named(source: Files | ModelFile | Released, base: Path, versions: Versions) -> list[Blob]:
    match source:
        case Files(pattern, setting):
            return find_files(pattern, base, setting)
        case ModelFile(location, setting, filename, sha256):
            return [find_model(location, base, setting, filename, sha256)]
        case Released(name, setting):
            return versions.documents(versions.require_documents(name, setting))


def _shard_jobs(step: Step, shared: dict[str, list[Blob]], run: Run) -> Iterator[Job[Any]]:
    outputs = [(name, source) for name, given in step.per_shard.items() for source in listed(given)]
    columns = [list(run.labelled_blobs(source)) for _, source in outputs if isinstance(source, Output)]
    for shard in zip(*columns, strict=True):
        inputs: dict[str, list[Blob]] = {}
        for (name, _), (_, blob) in zip(outputs, shard, strict=True):
            inputs.setdefault(name, []).append(blob)
        yield Job(step.settings, shared | inputs, label=next((label for label, _ in shard if label), ""))
