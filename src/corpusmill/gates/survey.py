"""The whole corpus before cleaning, after it and as released: what `gate_corpus` checks and `audit` prints."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from corpusmill.contract.reporting import write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.gates.aggregates import duplicate_rate, entropy, sampled_hashes
from corpusmill.gates.examples import choose_examples
from corpusmill.gates.stage import AGGREGATES, Surveying
from corpusmill.gates.tally import ARRAYS
from corpusmill.gates.verdict import Evidence, Example, Observations

VIEWS = {"raw": "before cleaning", "cleaned": "after cleaning", "release": "in the release"}
_OTHER_LANGUAGES = "other"


class Figures(BaseModel):
    """About one group of documents."""

    documents: int
    bytes: int
    hits: dict[str, int]
    aggregates: dict[str, float | None]

    def rate(self, detector: str) -> float:
        return self.hits[detector] / max(self.documents, 1)


class View(BaseModel):
    overall: Figures
    sources: dict[str, Figures]
    languages: dict[str, Figures]
    examples: dict[str, list[Example]]


class Survey(BaseModel):
    views: dict[str, View]


class _Group:
    def __init__(self) -> None:
        self.sums: Counter[str] = Counter()
        self.characters = np.zeros(0, np.int64)
        self.hashes: list[NDArray[np.uint64]] = []

    def add(self, sums: dict[str, int], points: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
        self.sums.update(sums)
        if len(points) and points[-1] >= len(self.characters):
            self.characters = np.pad(self.characters, (0, points[-1] + 1 - len(self.characters)))
        self.characters[points] += counts

    def figures(self, detectors: tuple[str, ...]) -> Figures:
        counts, sums = self.characters[self.characters > 0], self.sums
        bits, efficiency = entropy(counts) if len(counts) else (None, None)
        ratio = sums["sampled_bytes"] / sums["compressed_bytes"] if sums["compressed_bytes"] else None
        aggregates = zip(AGGREGATES, (bits, efficiency, ratio, duplicate_rate(self.hashes)), strict=True)
        return Figures(
            documents=sums["documents"],
            bytes=sums["bytes"],
            hits={name: sums[f"hit:{name}"] for name in detectors},
            aggregates={name: value and round(value, 9) for name, value in aggregates},
        )


def survey(job: Job[Surveying], out: Path) -> None:
    settings, groups = job.settings, _sum_shards(job)
    examples = choose_examples(job.paths("hits"), masked=settings.masks_pii)

    def figures(view: str, by: str, names: Iterable[str]) -> dict[str, Figures]:
        return {name: groups[view, by, name].figures(settings.detectors) for name in names}

    sources = [name for view, by, name in groups if (view, by) == ("raw", "source")]
    languages = sorted({name for _, by, name in groups if by == "language"} | set(settings.languages))
    views = {
        view: View(
            overall=figures(view, "all", [""])[""],
            sources=figures(view, "source", sources),
            languages=figures(view, "language", languages),
            examples=examples.get(view, {}),
        )
        for view in VIEWS
        if view != "cleaned" or settings.cleaned
    }
    (out / "survey.json").write_text(Survey(views=views).model_dump_json(), encoding="utf-8")
    (out / "observations.json").write_text(_observe(views, job.paths("drops")).model_dump_json(), encoding="utf-8")
    write_report(out, {"tables": list(_tables(views))})


def _sum_shards(job: Job[Surveying]) -> dict[tuple[str, str, str], _Group]:
    """By view, kind of group and name. Languages that the release lacks are one group, since a crawl has a hundred."""
    paths, documents, released = job.paths("tally"), 0, set(job.settings.languages)
    for path in paths:
        for row in read_table(path, ["view", "language", "sums"]).to_pylist():
            documents += dict(row["sums"])["documents"] if row["view"] == "raw" else 0
            released |= {row["language"]} if row["view"] == "release" else set()
    groups: dict[tuple[str, str, str], _Group] = defaultdict(_Group)
    for path in paths:
        for row in read_table(path).to_pylist():
            points, counts, hashes = (np.frombuffer(row[name], kind) for name, kind in ARRAYS.items())
            hashes = hashes[sampled_hashes(hashes, documents)]
            names = {"all": "", "source": row["source"]}
            if row["language"]:
                names["language"] = row["language"] if row["language"] in released else _OTHER_LANGUAGES
            for by, name in names.items():
                group = groups[row["view"], by, name]
                group.add(dict(row["sums"]), points, counts)
                group.hashes.append(hashes)
    return groups


def _observe(views: dict[str, View], drop_files: list[Path]) -> Observations:
    release, read = views["release"], views["raw"].overall.documents
    overall = release.overall
    lost = [name for name, figures in release.sources.items() if not figures.documents]
    measurements: dict[str, float | None] = {
        "documents": overall.documents,
        "bytes": overall.bytes,
        "share_kept": overall.documents / max(read, 1),
        "sources_dropped_entirely": len(lost),
        **overall.aggregates,
        **{name: overall.rate(name) for name in overall.hits},
    }
    for prefix, groups in (("source_share", release.sources), ("language_share", release.languages)):
        for name, figures in groups.items():
            if (prefix, name) != ("language_share", _OTHER_LANGUAGES):
                measurements[f"{prefix}:{name}"] = figures.documents / max(overall.documents, 1)

    drops = [row for path in drop_files for row in read_table(path).to_pylist()]
    evidence = {
        name: Evidence(
            count=(hits, overall.documents), examples=release.examples.get(name, []), note=_where(name, release)
        )
        for name, hits in overall.hits.items()
    }
    evidence["documents"] = Evidence(note=_why_dropped("Dropped", drops))
    evidence["share_kept"] = Evidence(count=(overall.documents, read), note=evidence["documents"].note)
    by_source = (_why_dropped(f'Dropped from "{name}"', [d for d in drops if d["source"] == name]) for name in lost)
    evidence["sources_dropped_entirely"] = Evidence(note=" ".join(by_source))
    return Observations(measurements=measurements, evidence=evidence)


def _where(detector: str, view: View) -> str:
    hit = {name: figures for name, figures in view.sources.items() if figures.hits[detector]}
    if len(hit) <= 1:
        return "".join(f'All hits are in source "{name}".' for name in hit)
    most = sorted(hit, key=lambda name: -hit[name].hits[detector])
    listed = ", ".join(f'"{name}" {hit[name].hits[detector]:,} ({hit[name].rate(detector):.1%})' for name in most[:3])
    return f"Hits by source: {listed}{f' and {len(most) - 3} more' if len(most) > 3 else ''}."


def _why_dropped(opening: str, drops: list[dict[str, Any]]) -> str:
    reasons: Counter[str] = Counter()
    for drop in sorted(drops, key=lambda drop: drop["reason"]):
        reasons[drop["reason"]] += drop["count_all"]
    listed = ", ".join(f"{count:,} for {reason}" for reason, count in reasons.most_common(3))
    return f"{opening}: {listed}." if listed else ""


def _tables(views: dict[str, View]) -> Iterator[dict[str, Any]]:
    release = views["release"]
    detectors, headings = list(release.overall.hits), [VIEWS[name] for name in views]

    def percent(figures: Figures, detector: str) -> float:
        return round(100 * figures.rate(detector), 3)

    def aggregates(figures: Figures) -> list[float | None]:
        return [value and round(value, 4) for value in figures.aggregates.values()]

    rows = [[name, *(percent(view.overall, name) for view in views.values())] for name in detectors]
    yield {"title": "Detectors (% of documents)", "header": ["detector", *headings], "rows": rows}
    rows = [[VIEWS[name], view.overall.documents, *aggregates(view.overall)] for name, view in views.items()]
    yield {"title": "Aggregates", "header": ["text", "documents", *AGGREGATES], "rows": rows}
    for by in ("source", "language"):
        groups: list[tuple[list[Any], Figures]] = [
            ([group, VIEWS[name], figures.documents], figures)
            for group in getattr(release, f"{by}s")
            for name, view in views.items()
            if (figures := getattr(view, f"{by}s")[group]).documents
        ]
        if groups:
            header = [by, "text", "documents"]
            rows = [[*start, *(percent(figures, name) for name in detectors)] for start, figures in groups]
            yield {"title": f"Detectors by {by} (% of documents)", "header": [*header, *detectors], "rows": rows}
            rows = [[*start, *aggregates(figures)] for start, figures in groups]
            yield {"title": f"Aggregates by {by}", "header": [*header, *AGGREGATES], "rows": rows}
