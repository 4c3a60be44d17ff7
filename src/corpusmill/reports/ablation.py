"""An ablation's result, as a table with a verdict for each variant, and as a plot."""

import json
import math
from collections.abc import Sequence
from statistics import fmean, stdev, variance
from typing import Any, NamedTuple

from scipy.special import stdtrit

from corpusmill.pipeline.ablation import AblationResult
from corpusmill.text.display import aligned, visible

_FALSE_ALARMS = 0.05


class Difference(NamedTuple):
    mean: float
    margin: float

    @property
    def is_within_noise(self) -> bool:
        return abs(self.mean) <= self.margin


def difference(variant: Sequence[float], baseline: Sequence[float], comparisons: int = 1) -> Difference:
    """Welch's 95% interval, widened by Bonferroni's rule so that more variants bring no more false alarms."""
    errors = [variance(scores) / len(scores) for scores in (variant, baseline)]
    margin = 0.0
    if any(errors):
        freedom = sum(errors) ** 2 / (errors[0] ** 2 / (len(variant) - 1) + errors[1] ** 2 / (len(baseline) - 1))
        margin = float(stdtrit(freedom, 1 - _FALSE_ALARMS / 2 / comparisons)) * math.sqrt(sum(errors))
    return Difference(fmean(variant) - fmean(baseline), margin)


def differences(result: AblationResult) -> dict[str, Difference]:
    """Each variant's, from the recipe."""
    baseline, *others = result.variants
    return {other.name: difference(other.bits_per_byte, baseline.bits_per_byte, len(others)) for other in others}


def as_json(result: AblationResult) -> str:
    rows = [
        {"variant": name, **found._asdict(), "is_within_noise": found.is_within_noise}
        for name, found in differences(result).items()
    ]
    return json.dumps({**result.model_dump(mode="json"), "differences": rows})


def as_text(result: AblationResult) -> str:
    counts = result.held_out_counts
    rows = [
        (
            variant.name,
            f"{variant.documents:,}",
            f"{result.tokens_seen / variant.train_tokens:.2f}",
            f"{fmean(variant.bits_per_byte):.4f} ± {stdev(variant.bits_per_byte):.4f}",
            " ".join(f"{score:.4f}" for score in variant.bits_per_byte),
        )
        for variant in result.variants
    ]
    lines = [
        f"{result.recipe}: {result.parameters:,} parameters, trained on {result.tokens_seen:,} tokens of each variant.",
        f"Scored on {counts['used']:,} passages ({counts['text_bytes']:,} bytes) of "
        f"{', '.join(result.held_out) or 'validation documents'}; {counts['overlapping']:,} of the "
        f"{counts['checked']:,} checked overlapped a variant and were left out.",
        "",
        *aligned([("variant", "documents", "epochs", "bits per byte ± sd", "by seed"), *rows], right=[1, 2]),
        "",
    ]
    for name, found in differences(result).items():
        verdict = "within noise of" if found.is_within_noise else "worse than" if found.mean > 0 else "better than"
        lines.append(f"{name} is {verdict} the recipe: {found.mean:+.4f} ± {found.margin:.4f} bits per byte (95%).")
    if not result.held_out:
        lines.append("The scored text is the recipe's own kind, which favours it. --held-out gives a fairer test.")
    return "\n".join(map(visible, lines))


def as_chart(result: AblationResult) -> dict[str, Any]:
    """For `reports.charts`, with a line for each seed."""
    by_seed = zip(*(variant.bits_per_byte for variant in result.variants), strict=True)
    return {
        "title": f"Held-out loss after {result.tokens_seen:,} tokens",
        "y_label": "bits per byte (lower is better)",
        "kind": "line",
        "x": [visible(variant.name) for variant in result.variants],
        "series": {f"run {number}": scores for number, scores in enumerate(by_seed, start=1)},
    }
