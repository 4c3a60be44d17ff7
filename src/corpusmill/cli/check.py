"""`corpusmill check`."""

from typing import Annotated

import typer

from corpusmill.cli.arguments import RecipeFile


def check(
    recipe: RecipeFile,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as for `run`.")
    ] = None,
) -> None:
    """Check a recipe, its files and its models, without running it."""
    from corpusmill.pipeline.graph import build_pipeline
    from corpusmill.pipeline.planning import check_inputs
    from corpusmill.recipe_files import parse_override, read_settings, validate
    from corpusmill.sources.preview import try_readings
    from corpusmill.text.display import aligned
    from corpusmill.training.job import require_torch

    loaded = validate(read_settings(recipe, dict(map(parse_override, overrides or ()))), recipe)
    pipeline = build_pipeline(loaded, recipe.absolute().parent)
    if loaded.train:
        require_torch()
    print("\n".join(aligned(list(check_inputs(loaded, pipeline.graph).items()))))
    try_readings(pipeline.graph)
    print(f"\n{recipe} is sound. Its stages: {', '.join(pipeline.graph.stages)}.")
