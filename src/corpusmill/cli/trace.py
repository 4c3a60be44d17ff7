"""`corpusmill trace`."""

from typing import Annotated, Literal

import typer

from corpusmill.cli.arguments import RecipeFile
from corpusmill.errors import InputError
from corpusmill.text.display import command


def trace(
    recipe: RecipeFile,
    position: Annotated[int, typer.Argument(min=0, max=1 << 62, help="Counted in tokens from 0, in the split's .bin.")],
    split: Annotated[Literal["train", "val"], typer.Option(help="The split that the position is in.")] = "train",
    version: Annotated[str | None, typer.Option(help="Such as tokens-2. By default, the newest tokens.")] = None,
) -> None:
    """Find the document behind a position in the packed tokens."""
    from corpusmill.recipe_files import open_versions
    from corpusmill.tokens import stream

    versions = open_versions(recipe)
    manifest = versions.require(version, "trace") if version else versions.latest("tokens")
    if manifest is None or manifest.kind != "tokens":
        known = ", ".join(versions.names("tokens")[-5:]) or "none"
        raise InputError(f"trace: it needs a version of tokens. The newest of {versions.recipe_name}: {known}.")
    (documents,) = (blob for blob in versions.blobs(manifest) if blob.name == f"{split}.documents.parquet")
    found = stream.trace(documents, position)
    print(
        f"Position {position:,} of {split}.bin in {manifest.name} is at offset {found['offset']:,} of the "
        f"{found['tokens']:,} tokens of {found['uid']}, from the source {found['source']} of {manifest.made_from}.\n"
        f"Its text: {command('explain', recipe, found['uid'], '--release', str(manifest.made_from))}"
    )
