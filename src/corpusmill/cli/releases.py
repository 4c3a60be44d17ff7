"""The commands that manage versions: `releases`, `diff`, `promote`, `export`, `verify` and `gc`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusmill.cli.arguments import RecipeFile, user_name
from corpusmill.errors import InputError
from corpusmill.text.display import aligned

if TYPE_CHECKING:
    from corpusmill.store.versions import Versions

Version = Annotated[str | None, typer.Argument(help="Such as v3 or candidate-2.")]


def releases(recipe: RecipeFile, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """List a recipe's releases, candidates, tokens and models."""
    from corpusmill.reports.releases import HEADER, listing

    entries = listing(_versions(recipe))
    if as_json:
        print(json.dumps([entry.as_json() for entry in entries]))
    elif entries:
        print("\n".join(aligned([HEADER, *(entry.row() for entry in entries)], right=[2, 3])))
    else:
        print(f"Nothing is published yet. Start with `corpusmill run {recipe}`.")


def diff(
    names: Annotated[list[str], typer.Argument(metavar="[RECIPE] A B", help="Two versions, or two release folders.")],
    store: Annotated[Path, typer.Option(help="Where to find names such as web/v3 without a recipe.")] = Path("store"),
) -> None:
    """Show which documents one release adds to and removes from another, why, and which settings changed."""
    from corpusmill.reports.diff import Release, as_text, compare

    if len(names) == 3:
        versions = _versions(Path(names[0]))
        old, new = (Release.named(versions, name) for name in names[1:])
    elif len(names) == 2:
        old, new = (
            Release.in_folder(Path(name) if Path(name).is_dir() else store / "releases" / name) for name in names
        )
    else:
        raise InputError("Name two versions: `corpusmill diff RECIPE v2 v3`, or `corpusmill diff FOLDER FOLDER`.")
    print(as_text(compare(old, new)))


def promote(
    recipe: RecipeFile,
    version: Version = None,
    reason: Annotated[str, typer.Option(help="Why; it is recorded with your name.")] = "",
) -> None:
    """Make a candidate (by default the newest) the latest release, or roll back to an earlier release."""
    from corpusmill.pipeline import promotion

    print(f"{promotion.promote(_versions(recipe), version, user_name(), reason).name} is now the latest release.")


def export(
    recipe: RecipeFile,
    out: Annotated[Path, typer.Option(help="The file to write. A name ending in .gz or .zst compresses it.")],
    version: Version = None,
) -> None:
    """Write a release (by default the latest) as JSON Lines."""
    from corpusmill.release.export import export_jsonl

    versions = _versions(recipe)
    manifest = versions.require_documents(version, "export")
    versions.verify(manifest)
    count = export_jsonl((blob.path for blob in versions.documents(manifest)), out)
    print(f"Wrote the {count:,} documents of {manifest.name} to {out}")


def verify(recipe: RecipeFile, version: Version = None) -> None:
    """Check the files of one version, or of all, against their checksums."""
    versions = _versions(recipe)
    problems = []
    for name in [version] if version else versions.all_names():
        try:
            manifest = versions.require(name, "verify")
            versions.verify(manifest)
            print(f"{manifest.name}: all {len(manifest.files)} files are intact")
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def gc(
    recipe: RecipeFile,
    keep: Annotated[
        int | None, typer.Option(min=1, help="Also remove all but this many of the newest versions of each kind.")
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Really remove it. By default this is a dry run.")] = False,
) -> None:
    """Free the room that no kept version and no run under way needs."""
    from collections import Counter

    from corpusmill.pipeline.garbage import garbage

    versions = _versions(recipe)
    store = versions.store
    store.create()
    with store.in_use(alone=True, on_wait=lambda: print("Waiting for a running stage to end.", file=sys.stderr)):
        names, size = garbage(store, versions.recipe_name, keep), 0
        for name in names:
            size += store.total_size(name)
            if delete:
                store.remove(name)
    kinds = Counter(name.partition("/")[0] for name in names)
    print(f"{'Removed' if delete else 'Would remove'} {size / 1e6:,.1f} MB.")
    for line in aligned([(kind, f"{count:,}") for kind, count in kinds.items()], right=[1]):
        print(f"  {line}")
    for name in names:
        if name.startswith("releases/"):
            print(f"  {name}")
    if names and not delete:
        print("This was a dry run. Add --delete to do it.")


def _versions(recipe: Path) -> "Versions":
    from corpusmill.recipe_files import open_versions

    return open_versions(recipe)
