"""`corpusmill explain`."""

import sys
from typing import Annotated

import typer

from corpusmill.cli.arguments import RecipeFile
from corpusmill.errors import InputError


def explain(
    recipe: RecipeFile,
    document: Annotated[str | None, typer.Argument(help="An id, a uid, a URL, or source/file:record.")] = None,
    like: Annotated[str | None, typer.Option(metavar="TEXT", help="Explain the documents nearest this text.")] = None,
    release: Annotated[str | None, typer.Option(help="A version such as v3. By default, the last run.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most documents to show.")] = 5,
    full: Annotated[bool, typer.Option("--full", help="Show the whole text.")] = False,
) -> None:
    """Say what happened to a document, and why."""
    from corpusmill.reports import explain as explaining
    from corpusmill.reports.shards import Shards, last_run

    if (document is None) == (like is None):
        raise InputError("Name one document, or give --like TEXT.")
    shards = Shards(last_run(recipe, release, curating=True))
    print(f"{explaining.run_heading(shards.run)}\n")
    text_limit = sys.maxsize if full else 1500
    if like is not None:
        nearest = explaining.nearest(shards, like, limit)
        for similarity, explanation in nearest:
            print(f"Jaccard {similarity:.3f}  {explaining.as_text(explanation, text_limit)}\n")
        if not nearest:
            print("No document shares a run of words with that text. If it is only a phrase, give a whole sentence.")
    elif document is not None:
        explanations, more = explaining.find_and_explain(shards, document, limit)
        if not explanations:
            raise InputError(
                f"That run of {shards.run.recipe.name} has no record with the id, uid or URL {document!r}."
            )
        print("\n\n".join(explaining.as_text(explanation, text_limit) for explanation in explanations))
        if more:
            print("\nMore records match. Raise --limit to see them.")
