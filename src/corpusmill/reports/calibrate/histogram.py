"""A score's distribution in bins, for the terminal and for a chart."""

import math
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from corpusmill.reports.calibrate.scores import Threshold, Values
from corpusmill.text.display import aligned

_BAR_CELLS = 40
_SKEWED = 8  # Where the top is this many times the median, as with perplexity, bins grow by a ratio.


class Bins:
    """They span the thresholds and all but the outermost 1% of the values, which the end bins take."""

    def __init__(self, values: Values, thresholds: Collection[float], count: int) -> None:
        low, median, high = map(float, np.quantile(values, [0.005, 0.5, 0.995]))
        low, high = min(low, *thresholds), max(high, *thresholds)
        if low == high:
            low, high = float(min(values.min(), low)), float(max(values.max(), high))
        self.logarithmic = low >= 1 and high > _SKEWED * median
        self.edges: NDArray[np.float64]
        if high - low < count and np.array_equal(values, values.round()):
            self.edges, self.logarithmic = np.arange(np.floor(low), np.ceil(high) + 2), False
        elif self.logarithmic:
            self.edges = np.geomspace(low, high, count + 1, dtype=np.float64)
        else:
            width = _round_width((high - low) / count or 1)
            first, last = int(low // width), math.ceil(high / width)
            self.edges = (np.arange(first, max(last, first + 1) + 1, dtype=np.float64) * width).round(12)

    def counts(self, values: Values) -> NDArray[np.intp]:
        return np.bincount(np.searchsorted(self.edges[1:-1], values, "right"), minlength=len(self.edges) - 1)


def draw(values: Values, threshold: Threshold, count: int = 20) -> Iterator[str]:
    """A bar for each bin: solid for the documents that the threshold keeps, shaded for the others."""
    bins, kept = Bins(values, [threshold.value], count), threshold.keeps(values)
    solid, shaded = bins.counts(values[kept]), bins.counts(values[~kept])
    scale = _BAR_CELLS / (solid + shaded).max()
    rows = []
    starts = [min(float(f"{values.min():.3g}"), bins.edges[0]), *bins.edges[1:-1]]
    for start, keeps, drops in zip(starts, solid, shaded, strict=True):
        bar = "█" * int(np.ceil(keeps * scale)) + "░" * int(np.ceil(drops * scale))
        edge = float(f"{start:.3g}") if bins.logarithmic else start
        rows.append((f"{edge:,.10g}", f"{keeps + drops:,}", bar))
    yield from aligned([("from", "documents", "█ kept  ░ not kept"), *rows], right=(0, 1))


def _round_width(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= 0.99 * least)
