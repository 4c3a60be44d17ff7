"""What a fit says about itself, from the scores of examples that the model under test had not seen."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.tables import as_mask
from corpusmill.filters.classifier.metrics import auc, precision_and_recall
from corpusmill.filters.classifier.scripts import spelled_out

_THRESHOLDS = [tenth / 10 for tenth in range(1, 10)]
_WEAK_AUC = 0.7


def held_out_report(column: str, held_out: pa.Table) -> dict[str, Any]:
    """`held_out` has each example's `language`, `kind` and `score`."""
    report: dict[str, Any] = {"summary": [], "auc": {}, "charts": [], "tables": []}
    for language in held_out["language"].unique().to_pylist():
        examples = held_out.filter(pc.equal(held_out["language"], language))
        scores, kinds = examples["score"].to_numpy(), examples["kind"]
        positive, prose = as_mask(pc.equal(kinds, "positive")), as_mask(pc.equal(kinds, "prose"))
        tested = ~prose if (~prose & ~positive).any() else np.ones_like(prose)  # Easy prose would flatter the figures.
        area = report["auc"][language] = round(auc(scores[tested], positive[tested]), 4)
        precision, recall = zip(
            *(precision_and_recall(scores[tested] >= threshold, positive[tested]) for threshold in _THRESHOLDS),
            strict=True,
        )
        series = {"precision": precision, "recall": recall}
        if prose.any():
            series["prose flagged"] = tuple(float((scores[prose] >= threshold).mean()) for threshold in _THRESHOLDS)
        rounded = {name: [round(value, 4) for value in values] for name, values in series.items()}

        name = f"{column}, {spelled_out(language)} text"
        at_half = ", ".join(f"{key} {values[_THRESHOLDS.index(0.5)]:.1%}" for key, values in rounded.items())
        counts = f"{positive.sum():,} positive and {(tested & ~positive).sum():,} negative"
        warning = " That is little better than chance: add examples, or check them." if area < _WEAK_AUC else ""
        report["summary"].append(f"{name}: AUC {area:.3f} on {counts} held-out examples.{warning} At 0.5: {at_half}.")
        title = f"{name}: held-out examples"
        report["charts"].append(
            {"title": title, "x_label": "threshold", "y_label": "share", "kind": "line"}
            | {"x": _THRESHOLDS, "series": rounded, "marks": {}}
        )
        rows = [list(row) for row in zip(_THRESHOLDS, *rounded.values(), strict=True)]
        report["tables"].append({"title": title, "header": ["threshold", *rounded], "rows": rows})
    return report
