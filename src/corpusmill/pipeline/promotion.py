"""Numbering versions. This looks at history, so it is never cached."""

import logging
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import PurePath

from corpusmill.contract.stage import Publication
from corpusmill.errors import InputError
from corpusmill.pipeline.card import dataset_card
from corpusmill.pipeline.results import StageResult, StageSummary
from corpusmill.pipeline.run import Run
from corpusmill.recipe import redacted
from corpusmill.store.blob import Blob
from corpusmill.store.versions import Approval, Kind, Manifest, Versions

log = logging.getLogger(__name__)

_LIBRARIES = ("corpusmill", "pyarrow", "numpy", "numba", "fasttext-community", "kenlm", "great-expectations")


def publish(run: Run, publication: Publication, result: StageResult) -> None:
    results = run.results()
    earlier = results[: results.index(result)]
    kind: Kind = "candidate" if publication.kind == "release" and run.makes_candidate else publication.kind
    pinned = run.record.options.from_release and run.versions.require(run.record.options.from_release, "release").name
    draft = Manifest(
        kind=kind,
        created=datetime.now(UTC),
        run=run.record.id,
        made_from=next((stage.published for stage in reversed(earlier) if stage.published), pinned),
        recipe=run.recipe.for_manifest(),
        overrides=redacted(run.overrides),
        approvals=[approval for stage in earlier for approval in stage.overruled] + result.overruled,
        counts=result.counts,
        stages=[stage.model_dump(mode="json", include=set(StageSummary.model_fields)) for stage in [*earlier, result]],
        software={library: version(library) for library in _LIBRARIES},
    )
    files: dict[str, Blob] = {}
    for folder, output in publication.folders.items():
        for number, blob in enumerate(run.blobs(output)):
            files[f"{folder}/part-{number:05d}{PurePath(blob.name).suffix}" if folder else blob.name] = blob
    if kind == "release" and (latest := _overtaken_by(run, files)):
        log.warning("%s comes from a run that started later, so this run's result is only a candidate.", latest.name)
        draft.kind = "candidate"
    if draft.kind == "release" and (manifest := _rolled_back(run.versions, files)):
        log.warning("This is %s again, which was rolled back. Promote it to make it the latest.", manifest.name)
    else:
        manifest = run.versions.publish(draft, files, dataset_card if publication.kind == "release" else None)
    result.published, result.newly_published = manifest.name, manifest.run == run.record.id


def _overtaken_by(run: Run, files: dict[str, Blob]) -> Manifest | None:
    """The latest release, if it has other documents and was made from newer sources."""
    latest, digests = run.versions.latest(), {name: blob.digest for name, blob in files.items()}
    return latest if latest and latest.run > run.record.id and _digests(latest) != digests else None


def _rolled_back(versions: Versions, files: dict[str, Blob]) -> Manifest | None:
    """The release with these files that a rollback set aside. The next refresh must not undo the rollback."""
    names, latest = versions.names("release"), versions.latest()
    digests = {name: blob.digest for name, blob in files.items()}
    if latest is None or _digests(latest) == digests:
        return None
    set_aside = filter(None, map(versions.get, names[names.index(latest.name) + 1 :]))
    return next((manifest for manifest in set_aside if _digests(manifest) == digests), None)


def _digests(manifest: Manifest) -> dict[str, str]:
    return {name: info.digest for name, info in manifest.files.items()}


def promote(versions: Versions, name: str | None, by: str, reason: str) -> Manifest:
    """Make a candidate (by default the newest) the next release, or an earlier release the latest again."""
    if not name and not versions.names("candidate"):
        raise InputError(f"promote: {versions.recipe_name} has no candidate. To roll back, name a release such as v1.")
    chosen = versions.require_documents(name or versions.names("candidate")[-1], "promote")
    approval = Approval(of="promotion", by=by, reason=reason)
    if not chosen.name.startswith(f"{versions.recipe_name}/"):
        raise InputError(f"promote: {chosen.name} belongs to another recipe.")
    if chosen.recipe.get("sample") != 1:
        raise InputError(f"promote: {chosen.name} is only a sample. Run the recipe on all its documents.")
    with versions.store.in_use():  # Or `gc --keep` could take it meanwhile.
        versions.verify(chosen)
        if chosen.kind == "release":
            versions.roll_back(chosen, approval)
            return chosen
        changed = {"kind": "release", "made_from": chosen.name, "approvals": [*chosen.approvals, approval]}
        draft = chosen.model_copy(update={**changed, "created": approval.at})
        return versions.publish(draft, {blob.name: blob for blob in versions.blobs(chosen)}, dataset_card)
