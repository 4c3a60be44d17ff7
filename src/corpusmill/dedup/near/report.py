"""The stage's report."""

from collections import Counter
from pathlib import Path

from corpusmill.contract.stage import Job
from corpusmill.dedup import report
from corpusmill.dedup.near.stage import Matching


def report_search(job: Job[Matching], out: Path) -> None:
    tally = report.read_tallies(job)
    report.write_report(
        out,
        report.describe_reference(job, job.settings.against),
        _describe_search(job.settings, tally),
        report.describe_clusters(tally, "documents"),
    )


def _describe_search(settings: Matching, tally: Counter[str]) -> report.Report:
    banding, threshold = settings.banding, settings.threshold
    documents = tally["keys"] // banding.bands
    search = {
        "threshold": threshold,
        "bands": banding.bands,
        "rows": banding.rows,
        "recall_at_threshold": banding.recall(threshold),
        "all_pairs": documents * (documents - 1) // 2,
        **{name: tally[name] for name in ("candidate_pairs", "exact_comparisons", "capped_documents")},
    }
    summary = [
        "{bands} bands of {rows} rows find {recall_at_threshold:.1%} of the pairs at similarity {threshold}.",
        "Candidate pairs: {candidate_pairs:,} of all {all_pairs:,}; {exact_comparisons:,} needed an exact comparison.",
    ]
    if tally["capped_documents"]:
        summary.append(
            f"The cap was hit for {{capped_documents:,}} kept documents: each met only the last "
            f"{settings.max_bucket_comparisons:,} of a crowded bucket. `max_bucket_comparisons` raises it."
        )
    similarities = sorted({step / 100 for step in range(101)} | {threshold})
    curve = {
        "title": f"Chance that a pair is compared: 1 - (1 - s^{banding.rows})^{banding.bands}",
        "x_label": "Jaccard similarity s",
        "y_label": "chance",
        "kind": "line",
        "x": similarities,
        "series": {"compared": [round(banding.recall(similarity), 5) for similarity in similarities]},
        "marks": {"threshold": threshold},
    }
    return {**search, "summary": [sentence.format(**search) for sentence in summary], "charts": [curve]}
