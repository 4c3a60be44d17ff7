"""The trigger form: a field for each threshold in the recipe, and the run's options."""

import re
from typing import Any

from airflow.sdk import Context, Param

from corpusmill.errors import InputError
from corpusmill.operators.announce import triggering_user
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.thresholds import Threshold, thresholds
from corpusmill.recipe import Recipe
from corpusmill.store.versions import Approval

_SECTIONS = {"heuristics": "Heuristic rules", "gates": "Gate limits", "drift": "Drift limits"}


class Form:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        # The UI reads a dot in a field's name as nesting.
        self.thresholds = {re.sub(r"\W", "_", threshold.key): threshold for threshold in thresholds(recipe)}

    def params(self) -> dict[str, Param]:
        params = {
            "sample": Param(
                self.recipe.sample,
                type="number",
                exclusiveMinimum=0,
                maximum=1,
                title="Sample share",
                description="Below 1, a quick trial on that share of the documents. It never becomes a release.",
            ),
            "train": Param(True, type="boolean", title="Train", description="Train a model on the result."),
            "publish": Param(
                False,
                type="boolean",
                title="Publish",
                description="Make this the latest release even with changed values. Otherwise they make a candidate.",
            ),
            "accept_drift": Param(
                None,
                type=["null", "string"],
                title="Accept drift",
                description="If the corpus is meant to differ from the latest release, say why.",
            ),
        }
        if not self.recipe.train:
            del params["train"]
        # The heuristics' limits are many, so they go last.
        ordered = sorted(self.thresholds.items(), key=lambda item: item[1].key.startswith("heuristics."))
        return params | {name: _param(threshold) for name, threshold in ordered}

    def options(self, context: Context) -> RunOptions:
        given: dict[str, Any] = dict(context["dag_run"].conf or {})
        fields = {"sample": ("sample", self.recipe.sample)} | {n: (t.key, t.value) for n, t in self.thresholds.items()}
        if unknown := sorted(given.keys() - self.params().keys()):
            raise InputError(f"The run's configuration has {unknown[0]!r}. Its fields are: {', '.join(self.params())}.")
        reason = (given.get("accept_drift") or "").strip()
        return RunOptions(
            overrides={key: given[name] for name, (key, value) in fields.items() if given.get(name, value) != value},
            publish=given.get("publish", False),
            train=given.get("train", True),
            accept_drift=Approval(of="drift", by=triggering_user(context), reason=reason) if reason else None,
        )


def _param(threshold: Threshold) -> Param:
    kind = "integer" if threshold.whole else "number"
    return Param(
        threshold.value,
        type=["null", kind] if threshold.value is None else kind,
        title=threshold.key,
        description=threshold.description,
        section=_SECTIONS.get(threshold.key.partition(".")[0], "Thresholds"),
        **threshold.bounds,
    )
