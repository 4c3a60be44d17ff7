"""The DAGs beside a recipe's own, for what would otherwise need a shell."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param

from corpusmill.dags.factory import task_defaults
from corpusmill.operators import AblateOperator, PromoteOperator
from corpusmill.recipe import Recipe

# Numbers and switches alone: whoever may trigger a DAG must not point it at other files.
_CHANGE = r"(raw|[a-z_][\w.-]*=(false|\d*\.?\d+))"
_VARIANT = rf"^([\w-]+: +)?{_CHANGE}( +{_CHANGE})*$"


def companion_dags(file: Path, recipe: Recipe) -> Iterator[DAG]:
    yield _promote_dag(file, recipe)
    if recipe.train:
        yield _ablate_dag(file, recipe)


def _promote_dag(file: Path, recipe: Recipe) -> DAG:
    doc = "Makes a candidate the latest release, or rolls back to an earlier release. A run's Report tab lists them."
    version = "Such as candidate-2, or v3 to roll back. By default, the newest candidate."
    params = {
        "version": Param(None, type=["null", "string"], title="Version", description=version),
        "reason": Param(None, type=["null", "string"], title="Reason", description="It is recorded with your name."),
    }
    with _dag(recipe, "promote", doc, params) as dag:
        PromoteOperator(
            recipe=file,
            recipe_name=recipe.name,
            version="{{ params.version or '' }}",
            reason="{{ params.reason or '' }}",
            doc_md=doc,
        )
    return dag


def _ablate_dag(file: Path, recipe: Recipe) -> DAG:
    doc = "Trains the same model on the recipe and on variants of it, and says in its log whether they differ."
    variants = "One a line: raw, or changes such as `loose: quality.min_score=0.2 near_dedup=false`."
    items = {"type": "string", "pattern": _VARIANT}
    params = {
        "variants": Param(["raw"], type="array", items=items, minItems=1, title="Variants", description=variants),
        "seeds": Param(
            3, type="integer", minimum=2, maximum=100, title="Seeds", description="Models for each variant."
        ),
    }
    with _dag(recipe, "ablate", doc, params, render_template_as_native_obj=True) as dag:
        AblateOperator(recipe=file, variants="{{ params.variants }}", seeds="{{ params.seeds }}", doc_md=doc)
    return dag


def _dag(recipe: Recipe, purpose: str, doc: str, params: dict[str, Param], **more: Any) -> DAG:
    common = {
        "tags": {"corpusmill"},
        "max_active_runs": 1,
        "auto_register": False,
        "default_args": task_defaults(recipe),
    }
    return DAG(f"{recipe.name}_{purpose}", description=doc, doc_md=doc, **{"params": params, **common, **more})
