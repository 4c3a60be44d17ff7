"""`corpusmill generate`."""

from pathlib import Path
from typing import Annotated

import typer

from corpusmill.errors import InputError
from corpusmill.text.display import visible


def generate(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe's YAML file, or a model's folder.")],
    version: Annotated[str | None, typer.Argument(help="Such as model-2. By default, the newest model.")] = None,
    prompt: Annotated[str, typer.Option(help="How the document starts.")] = "",
    tokens: Annotated[int, typer.Option(min=1, help="The most tokens to add.")] = 200,
    temperature: Annotated[float, typer.Option(min=0, help="0 always takes the likeliest token.")] = 0.8,
    top_k: Annotated[int, typer.Option(min=1, help="Draw from this many of the likeliest tokens.")] = 50,
    seed: Annotated[int, typer.Option(min=0, max=(1 << 63) - 1, help="Another seed gives another sample.")] = 0,
) -> None:
    """Sample text from a trained model."""
    from corpusmill.training.job import require_torch

    files = _model_files(recipe, version)
    require_torch()
    from corpusmill.training.model import GPT
    from corpusmill.training.sampling import Sampler

    model = GPT.load(files["config.json"], files["model.safetensors"])
    sampler = Sampler(model, files["tokenizer.json"], files["vocabulary.json"])
    print(visible(sampler.sample(prompt, tokens, temperature, top_k, seed), keep_lines=True))


def _model_files(recipe: Path, version: str | None) -> dict[str, Path]:
    from corpusmill.recipe_files import open_versions

    if recipe.is_dir():
        files = {
            name: recipe / name for name in ("config.json", "model.safetensors", "tokenizer.json", "vocabulary.json")
        }
        if missing := [name for name, path in files.items() if not path.is_file()]:
            raise InputError(f"{recipe} is not the folder of a model that corpusmill trained: it has no {missing[0]}.")
        return files
    versions = open_versions(recipe)
    manifest = versions.require(version, "generate") if version else versions.latest("model")
    if manifest is None:
        raise InputError(
            f"{versions.recipe_name} has no model yet. Add `tokenize: {{}}` and `train: {{}}`, and run it."
        )
    if manifest.kind != "model":
        known = ", ".join(versions.names("model")[-5:]) or "none"
        raise InputError(f"generate: {manifest.name} is not a model. The newest models: {known}.")
    versions.verify(manifest)
    return {blob.name: blob.path for blob in versions.blobs(manifest)}
