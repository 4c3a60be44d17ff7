"""What was found, by item and by benchmark."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contamination.findings import BY_NGRAM, BY_SEMANTIC, DECISIONS, SUSPECT, decide_items
from corpusmill.contamination.stage import EXHAUSTIVE, Thresholds
from corpusmill.contract.reporting import NO_SHARDS, write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import record_place, write_table
from corpusmill.text.display import shortened

_BINS = 20
_EXHIBITS = 8  # of each decision, in each benchmark
_EXHIBIT_CHARACTERS = 500


def report(job: Job[Thresholds], out: Path) -> dict[str, int]:
    items, limits = decide_items(job), job.settings
    write_table(out / "items.parquet", items.drop_columns("text"))  # `fit_contamination` has stored that.
    names = items["benchmark"].unique().to_pylist()
    benchmarks = {name: items.filter(pc.equal(items["benchmark"], name)) for name in names}
    figures = {name: _figures(its_items) for name, its_items in benchmarks.items()}
    counts = [[name, found["items"], *(found[decision] for decision in DECISIONS)] for name, found in figures.items()]
    findings = {
        "summary": [_summary(name, found) for name, found in figures.items()],
        "tables": [{"title": "Items by decision", "header": ["benchmark", "items", *DECISIONS], "rows": counts}],
        "charts": [chart for name in names for chart in _charts(name, benchmarks[name], figures[name], limits)],
        "benchmarks": figures,
    }
    exhibits = [table for name in names if (table := _exhibits(name, benchmarks[name]))["rows"]]
    worst = max(found["contaminated_share"] for found in figures.values())
    write_report(out, findings)
    (out / "exhibits.json").write_text(json.dumps({"tables": exhibits}))
    (out / "measurements.json").write_text(json.dumps({"contaminated_share_of_worst_benchmark": worst}))
    return NO_SHARDS


def examples(items: pa.Table, count: int) -> list[dict[str, Any]]:
    """The first few items of each decision that calls for a look."""
    chosen = (
        pc.indices_nonzero(pc.equal(items["decision"], name))[:count] for name in (BY_NGRAM, BY_SEMANTIC, SUSPECT)
    )
    return [item for rows in chosen for item in items.take(rows).to_pylist()]


def place_of(item: dict[str, Any]) -> str:
    """The item's best source, as `explain` takes it."""
    return record_place(item["sources"][0])


def _figures(items: pa.Table) -> dict[str, Any]:
    counts = {name: pc.sum(pc.equal(items["decision"], name)).as_py() for name in DECISIONS}
    return {
        "items": len(items),
        **counts,
        "contaminated_share": (counts[BY_NGRAM] + counts[BY_SEMANTIC]) / len(items),
        "histograms": {score: _histogram(items[score]) for score in ("coverage", "cosine")},
    }


def _histogram(scores: pa.ChunkedArray) -> list[int]:
    bins = np.minimum((scores.drop_null().to_numpy() * _BINS).astype(np.int64), _BINS - 1)
    return [int(count) for count in np.bincount(bins, minlength=_BINS)]


def _summary(name: str, found: dict[str, Any]) -> str:
    leaked = f"{found[BY_NGRAM] + found[BY_SEMANTIC]:,} of {found['items']:,} items"
    return f"{name}: {leaked} are in the corpus ({found['contaminated_share']:.1%})."


def _charts(name: str, items: pa.Table, found: dict[str, Any], limits: Thresholds) -> list[dict[str, Any]]:
    models = [*items["language"].unique().to_pylist(), EXHAUSTIVE]
    marks = {
        "coverage": {"grey zone": limits.grey_zone_from, "copy": limits.coverage},
        "cosine": {f"rewording ({key})": limit for key, limit in limits.cosines.items() if key in models},
    }
    return [
        {
            "title": f"{name}: {score}",
            "x_label": score,
            "y_label": "items",
            "kind": "bar",
            "log_y": True,
            "x": [(step + 0.5) / _BINS for step in range(_BINS)],
            "series": {"items": counts},
            "marks": marks[score],
        }
        for score, counts in found["histograms"].items()
        if any(counts)
    ]


def _exhibits(name: str, items: pa.Table) -> dict[str, Any]:
    rows = [
        [
            *(item[key] for key in ("id", "decision", "coverage", "cosine", "documents")),
            *(shortened(item[key], _EXHIBIT_CHARACTERS) for key in ("text", "matched_text")),
            place_of(item),
        ]
        for item in examples(items, _EXHIBITS)
    ]
    header = ["id", "decision", "coverage", "cosine", "documents", "item", "matched text", "found in"]
    return {"title": f"{name}: examples of each decision", "header": header, "rows": rows}
