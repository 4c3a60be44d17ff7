"""Charts, for pages and as files."""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Mapping
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from corpusmill.errors import InputError, writing_to

_COLOURS = ("#2563eb", "#f59e0b", "#16a34a", "#9333ea", "#0891b2", "#64748b")
_MARK_COLOUR = "#dc2626"
_DRAWING = threading.Lock()  # The style is global, and the API server draws in threads.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # The browser draws the text, so Chinese needs no font here.
    "svg.hashsalt": "corpusmill",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#94a3b8",
}


def svg(chart: Mapping[str, Any]) -> str:
    """The chart as an element to put into a page."""
    drawing = _drawn(chart, "svg").decode()
    return drawing[drawing.index("<svg") :]


def save(chart: Mapping[str, Any], path: Path) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"{path}: a plot's name must end in .svg, .png or .pdf")
    with writing_to(path):
        path.write_bytes(_drawn(chart, path.suffix[1:].lower()))


def _drawn(chart: Mapping[str, Any], file_format: str) -> bytes:
    """Draw `series` (name to values) over `x`, as a `kind` of "line" or "bar", with labelled vertical `marks`.

    `title`, `x_label`, `y_label`, `log_x`, `log_y` and, for bars, `stacked` are optional.
    """
    with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(4.8, 2.7), layout="constrained")
        axes = figure.subplots()
        _draw_series(axes, chart)
        axes.set(xlabel=chart.get("x_label", ""), ylabel=chart.get("y_label", ""))
        axes.set_title(chart.get("title", ""), loc="left", fontweight="bold")
        for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            if chart.get(f"log_{name}"):
                axes.set(**{f"{name}scale": "log"})
                axis.set_major_formatter("{x:,.10g}")  # The default needs TeX, which users' text must not be read as.
                axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.4)))
        if chart.get("log_y") and chart.get("kind") == "bar":
            axes.set_ylim(bottom=0.5)  # Bars are counts, and a count of 1 must show.
        _draw_marks(axes, chart.get("marks", {}))
        if len(chart["series"]) > 1:
            axes.legend(frameon=False)
        drawing = io.BytesIO()
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if file_format == "svg" else None
        figure.savefig(drawing, format=file_format, dpi=200, metadata=metadata)
    return drawing.getvalue()


def _draw_series(axes: Axes, chart: Mapping[str, Any]) -> None:
    tops: Counter[Any] = Counter()
    for colour, (name, values) in zip(cycle(_COLOURS), chart["series"].items()):
        points = {at: value for at, value in zip(chart["x"], values, strict=True) if value is not None}
        at, heights = tuple(points), list(points.values())
        if chart.get("kind") != "bar":
            axes.plot(at, heights, label=name, color=colour, marker="." if len(at) < 30 else "")
        elif chart.get("stacked"):
            axes.bar(at, heights, _bar_widths(at), [tops[one] for one in at], label=name, color=colour, alpha=0.85)
            tops.update(points)
        else:
            axes.bar(at, heights, _bar_widths(at), label=name, color=colour, alpha=0.85 / len(chart["series"]) ** 0.5)
        if chart.get("kind") == "bar" and all(isinstance(height, int) for height in heights):
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_marks(axes: Axes, marks: Mapping[str, float]) -> None:
    """The labels get room of their own above the data, on the side of the line that has more of it."""
    for position in marks.values():
        axes.axvline(position, color=_MARK_COLOUR, linestyle="--", linewidth=1)
    to_axes = axes.transScale + axes.transLimits
    axes.autoscale_view()
    top = to_axes.inverted().transform((0, 1 + 0.1 * len(marks)))[1]
    axes.set_ylim(top=top)
    for number, (label, position) in enumerate(marks.items()):
        on_the_left = to_axes.transform((position, top))[0] < 0.7
        axes.annotate(
            label,
            (position, 0.95 - 0.08 * number),
            (4 if on_the_left else -4, 0),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            ha="left" if on_the_left else "right",
            color=_MARK_COLOUR,
            bbox={"color": "white", "pad": 0.5},
        )


def _bar_widths(at: tuple[Any, ...]) -> float | list[float]:
    if len(at) < 2 or isinstance(at[0], str):
        return 0.8
    gaps = [0.9 * (right - left) for left, right in pairwise(at)]
    return [*gaps, gaps[-1]]
