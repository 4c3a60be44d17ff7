"""`corpusmill check`."""

from corpusmill.cli.arguments import RecipeFile


def check(recipe: RecipeFile) -> None:
    """Check a recipe, and that its files and models are there, without running it."""
    from corpusmill.pipeline.graph import build_pipeline
    from corpusmill.pipeline.planning import check_inputs
    from corpusmill.recipe import load_recipe
    from corpusmill.text.display import aligned
    from corpusmill.training.job import require_torch

    loaded = load_recipe(recipe)
    pipeline = build_pipeline(loaded, recipe.absolute().parent)
    if loaded.train:
        require_torch()
    print("\n".join(aligned(list(check_inputs(loaded, pipeline.graph).items()))))
    print(f"\n{recipe} is sound. Its stages: {', '.join(pipeline.graph.stages)}.")
