"""Each score that decides something, with the recipe's thresholds and the documents nearest to them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpusmill.contract.rules import Bounds
from corpusmill.contract.tables import Mask
from corpusmill.errors import InputError
from corpusmill.reports.calibrate.histogram import Bins
from corpusmill.reports.calibrate.report import Calibration, Example, Request
from corpusmill.reports.calibrate.scores import Better, Scores, Threshold, numeric_scores
from corpusmill.reports.shards import Shards

_HEURISTICS = 6
_LANGUAGES = 3
_BINS = 40
_ON_EACH_SIDE = 2

Limit = tuple[str | None, Threshold]
"""A language, and a threshold that applies to it."""


@dataclass(frozen=True)
class Panel:
    chart: dict[str, Any]
    nearest: list[tuple[str | None, bool, Example]]
    """With its language, and whether it is on the side that is kept."""


def score_panels(shards: Shards, drops: Mapping[str, int]) -> Iterator[Panel]:
    """The models' scores, and then those of the heuristics that drop the most."""
    ruled = {rule.column for rule in shards.corpus.rules}
    # Contamination has its own charts, of benchmark items.
    columns = [name for name in numeric_scores(shards) if name in ruled and not name.startswith("contamination")]
    models = [column for column in columns if not column.startswith("heuristics")]
    heuristics = [reason for reason in drops if reason in columns and reason not in models]
    for column in (*models, *heuristics[:_HEURISTICS]):
        with suppress(InputError):  # No document has this score.
            yield _panel(Scores(shards, column))


def _panel(scores: Scores) -> Panel:
    kept, groups = scores.shards.corpus.languages, scores.by_language()
    wanted = [language for language in groups if kept is None or language in kept] or list(groups)
    groups = {language: groups[language] for language in wanted[:_LANGUAGES]}
    limits = [(language, limit) for language, rows in groups.items() for limit in _limits(scores, language, rows)]
    nearest = []
    for language, limit in limits:
        calibration = Calibration(scores, Request(threshold=limit.value, better=limit.better, language=language))
        for side, examples in calibration.nearest(language, _ON_EACH_SIDE).items():
            nearest += [(language, side == "Kept", example) for example in examples]
    return Panel(_chart(scores, groups, limits), nearest)


def _limits(scores: Scores, language: str | None, rows: Mask) -> list[Threshold]:
    """Of a rule with two ends, those that drop something. The other may be far off the chart."""
    rules = (rule for rule in scores.shards.corpus.rules if rule.column == scores.column)
    two_ended = any(isinstance(rule, Bounds) and None not in (rule.min, rule.max) for rule in rules)
    ends: list[Better] = ["high", "low"] if two_ended else [scores.better or "high"]
    limits = [limit for end in ends if (limit := scores.recipe_threshold(language, rows, end))]
    return [limit for limit in limits if not limit.keeps(scores.values[rows]).all()] or limits[:1]


def _chart(scores: Scores, groups: Mapping[str | None, Mask], limits: list[Limit]) -> dict[str, Any]:
    values = scores.values[np.logical_or.reduce(list(groups.values()))]
    bins = Bins(values, [limit.value for _, limit in limits] or [float(np.median(values))], _BINS)
    sharing: dict[tuple[str, float], list[str]] = {}
    for language, limit in limits:
        sharing.setdefault((str(limit), limit.value), []).append(language or "keep")
    return {
        "title": scores.column,
        "y_label": "documents",
        "kind": "bar",
        "stacked": True,
        "log_x": bins.logarithmic,
        "x": ((bins.edges[:-1] + bins.edges[1:]) / 2).tolist(),
        "series": {name or "all": bins.counts(scores.values[rows]).tolist() for name, rows in groups.items()},
        "marks": {f"{', '.join(languages)} {limit}": value for (limit, value), languages in sharing.items()},
    }
