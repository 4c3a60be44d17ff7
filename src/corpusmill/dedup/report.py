"""What the three stages' reports share. Jobs leave counts, and one job adds them up."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.dedup.bloom import BloomFilter
from corpusmill.dedup.numbering import Numbers
from corpusmill.dedup.steps import Filtering

Report = dict[str, Any]

_SIZE_CLASSES = {"2": 2, "3": 3, "4": 4, "5-9": 5, "10-99": 10, "100-999": 100, "1,000+": 1000}


def report_repeats(job: Job[Filtering], out: Path) -> None:
    """The whole report of a stage that finds equal hashes."""
    settings, tally = job.settings, read_tallies(job)
    write_report(
        out,
        describe_reference(job, settings.against),
        describe_clusters(tally, settings.members),
        _describe_bloom(tally, settings.false_positive_rate),
    )


def write_tally(folder: Path, counts: Mapping[str, int]) -> None:
    (folder / "tally.json").write_text(json.dumps({name: int(n) for name, n in counts.items()}, sort_keys=True))


def read_tallies(job: Job[Any]) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in job.paths("tallies"):
        total.update(json.loads(path.read_bytes()))
    return total


def cluster_counts(keepers: Numbers) -> Counter[str]:
    """A cluster is a keeper and all that matched it."""
    sizes, counts = np.unique(np.unique(keepers, return_counts=True)[1] + 1, return_counts=True)
    return Counter({f"clusters_of:{size}": int(count) for size, count in zip(sizes, counts, strict=True)})


def describe_clusters(tally: Counter[str], members: str) -> Report:
    sizes = {int(name.partition(":")[2]): n for name, n in tally.items() if name.startswith("clusters_of:")}
    classes = np.searchsorted(list(_SIZE_CLASSES.values()), list(sizes), side="right") - 1
    heights = np.bincount(classes, list(sizes.values()), len(_SIZE_CLASSES)).astype(int).tolist()
    count, largest = sum(sizes.values()), max(sizes, default=0)
    chart = {"title": "Cluster sizes", "x_label": f"{members} in the cluster", "y_label": "clusters", "kind": "bar"}
    return {
        "clusters": {"count": count, "largest": largest, "sizes": dict(zip(_SIZE_CLASSES, heights, strict=True))},
        "summary": [f"Clusters: {count:,}; the largest has {largest:,} {members}."] if count else [],
        "charts": [{**chart, "x": list(_SIZE_CLASSES), "series": {"clusters": heights}, "marks": {}}] if count else [],
    }


def _describe_bloom(tally: Counter[str], false_positive_rate: float) -> Report:
    bloom = {
        "items": tally["keys"],
        "bytes": tally["bloom_bits"] // 8,
        "hashes": BloomFilter(0, false_positive_rate).hashes,
        "fill": tally["bloom_bits_set"] / tally["bloom_bits"],
        "false_positive_rate": false_positive_rate,
        "false_hits": tally["false_hits"],
        "measured_false_positive_rate": tally["false_hits"] / max(tally["distinct_keys"], 1),
    }
    sentence = (
        "Bloom filter: {items:,} items in {bytes:,} bytes with {hashes} hashes, {fill:.0%} full. "
        "False hits: {false_hits:,}, all cleared by comparing the full hashes."
    )
    return {"bloom": bloom, "summary": [sentence.format(**bloom)]}


def describe_reference(job: Job[Any], against: str | None) -> Report:
    if against is None:
        return {}
    manifests = job.paths("against_manifest")
    version = json.loads(manifests[0].read_bytes()).get("name", against) if manifests else against
    digest = job.part["against_digest"]
    return {"against": {"name": version, "digest": digest}, "summary": [f"Also compared against {version}."]}


def write_report(folder: Path, *parts: Report) -> None:
    report: Report = {"summary": [], "charts": []}
    for part in parts:
        report |= {name: report[name] + value if name in report else value for name, value in part.items()}
    (folder / "report.json").write_text(json.dumps(report))
