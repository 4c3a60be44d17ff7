"""Charts, for pages and as files."""

import io
import threading
import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from corpusmill.errors import InputError

_COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#0891b2", "#ca8a04")
_DRAWING = threading.Lock()  # The style is global, and the API server draws in threads.
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, so Chinese needs no font here.
    "svg.hashsalt": "corpusmill",
    "text.parse_math": False,
    "font.size": 9,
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
    try:
        path.write_bytes(_drawn(chart, path.suffix[1:].lower()))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from error


def _drawn(chart: Mapping[str, Any], file_format: str) -> bytes:
    """Draw `series` (name to values) over `x`, as a `kind` of "line" or "bar", with labelled vertical `marks`.

    `title`, `x_label`, `y_label`, `log_x` and `log_y` are optional.
    """
    with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(5.6, 2.9), layout="constrained")
        axes = figure.subplots()
        x, series = chart["x"], chart["series"]
        for number, (name, values) in enumerate(series.items()):
            colour = _COLOURS[number % len(_COLOURS)]
            points = [(at, value) for at, value in zip(x, values, strict=True) if value is not None]
            at, heights = zip(*points, strict=True) if points else ((), ())
            if chart.get("kind") == "bar":
                alpha = 0.55 if len(series) > 1 else 0.85
                axes.bar(at, heights, _bar_widths(at), label=name, color=colour, alpha=alpha)
            else:
                axes.plot(at, heights, label=name, color=colour, marker="." if len(at) < 30 else "")
        for number, (label, position) in enumerate(chart.get("marks", {}).items()):
            axes.axvline(position, color="#dc2626", linestyle="--", linewidth=1)
            place = (position, 0.94 - 0.08 * number)
            axes.annotate(f" {label}", place, xycoords=axes.get_xaxis_transform(), color="#dc2626")
        axes.set(xlabel=chart.get("x_label", ""), ylabel=chart.get("y_label", ""))
        axes.set_title(chart.get("title", ""), loc="left", fontweight="bold")
        if chart.get("log_x"):
            axes.set_xscale("log")
        if chart.get("log_y"):
            axes.set_yscale("log")
        if len(series) > 1:
            axes.legend(frameon=False)
        drawing = io.BytesIO()
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if file_format == "svg" else None
        figure.savefig(drawing, format=file_format, dpi=160, metadata=metadata)
    return drawing.getvalue()


def _bar_widths(at: tuple[Any, ...]) -> float | list[float]:
    if len(at) < 2 or isinstance(at[0], str):
        return 0.8
    gaps = [0.9 * (right - left) for left, right in pairwise(at)]
    return [*gaps, gaps[-1]]
