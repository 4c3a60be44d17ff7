"""What is wrong with some files: the detectors and aggregates before and after cleaning, and leads for new ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from corpusmill.contract.tables import read_column
from corpusmill.gates.failure import example_lines
from corpusmill.gates.stage import AGGREGATES, corpus_suite, survey_steps
from corpusmill.gates.suites import describe_limit
from corpusmill.gates.survey import VIEWS, Figures, Survey, View
from corpusmill.gates.uncovered import Lead, frequent_patterns, repeated_lines
from corpusmill.pipeline.engine import Progress, run_stage
from corpusmill.pipeline.temporary import temporary_run
from corpusmill.pipeline.workers import Workers
from corpusmill.text.display import aligned, number, shortened
from corpusmill.text.pii import mask

_BYTES_FOR_LEADS = 12_000_000


class Audit(BaseModel):
    records: int
    not_documents: dict[str, int]
    """Records that gave no document, by reason."""
    raw: View
    cleaned: View
    limits: dict[str, str]
    """What `gate_corpus` allows of each detector in cleaned text."""
    sampled: int
    """How many documents were searched for leads."""
    patterns: list[Lead]
    lines: list[Lead]


def audit(sources: list[Any], sections: Mapping[str, Any], workers: Workers, progress: Progress) -> Audit:
    """Read, clean and survey the sources as a run would, in a store that is then deleted."""
    with temporary_run({"sources": sources, **sections}) as run:
        corpus, gates = run.pipeline.corpus_after["clean"], run.recipe.gates
        steps = survey_steps(gates, corpus)
        run.pipeline.graph.add(replace(run.stages["gate_corpus"], steps=steps, verdict=None))
        ingest, *_ = [run_stage(run, name, workers, progress) for name in ("ingest", "clean", "gate_corpus")]
        (blob,) = run.blobs(steps[-1].output("survey"))
        views = Survey.model_validate_json(blob.path.read_bytes()).views
        texts = _sample([blob.path for blob in run.blobs(corpus.raw_text)], views["raw"].overall.bytes)
    texts = mask(texts) if corpus.masks_pii else texts
    patterns = {detector.name: detector.pattern for detector in gates.detectors}
    suite = corpus_suite(gates, cleaned=True)
    return Audit(
        records=ingest.counts["documents_in"],
        not_documents=ingest.drops,
        raw=views["raw"],
        cleaned=views["cleaned"],
        limits={name: describe_limit(suite[name], is_share=True) for name in views["raw"].overall.hits},
        sampled=len(texts),
        patterns=frequent_patterns(texts, patterns),
        lines=repeated_lines(texts, patterns),
    )


def describe_audit(found: Audit, examples: int) -> str:
    overall = found.raw.overall
    opening = f"{overall.documents:,} documents, {overall.bytes / 1e6:,.1f} MB of text, from {found.records:,} records."
    blocks = [
        "\n".join([title, *(f"  {line}" for line in lines)]) for title, lines in _sections(found, examples) if lines
    ]
    return "\n\n".join([opening, *blocks])


def _sample(shards: Sequence[Path], size: int) -> pa.Array:
    """Drawn by position, since a draw by text would take all of a document's copies or none."""
    parts = []
    for shard, path in enumerate(shards):
        texts = read_column(path, "text")
        chosen = np.random.default_rng(shard).random(len(texts)) * size < _BYTES_FOR_LEADS
        parts.append(texts.filter(chosen))
    sample = pa.concat_arrays(parts)
    return sample.filter(pc.not_equal(sample, ""))


def _sections(found: Audit, examples: int) -> Iterator[tuple[str, list[str]]]:
    raw, cleaned = found.raw, found.cleaned
    yield "Records that gave no document", aligned([(k, f"{n:,}") for k, n in found.not_documents.items()], right=[1])
    if not raw.overall.documents:
        return
    headings = (VIEWS["raw"], VIEWS["cleaned"])
    rows = [(*row, found.limits[row[0]]) for row in _rates(raw.overall, cleaned.overall)]
    yield "Detectors", aligned([("", *headings, "gate's limit"), *rows])
    yield "Aggregates", aligned([("", *headings), *_aggregates(raw.overall, cleaned.overall)])
    for source, figures in raw.sources.items() if len(raw.sources) > 1 else ():
        pair = figures, cleaned.sources[source]
        firing = [row for row in _rates(*pair) if any(one.hits[row[0]] for one in pair)]
        yield (
            f"Source {source}: {figures.documents:,} documents",
            aligned([("", *headings), *firing, *_aggregates(*pair)]),
        )
    for name in found.limits:
        before, after = (view.examples.get(name, [])[:examples] for view in (raw, cleaned))
        yield name, example_lines(before)
        if cleaned.overall.hits[name] != raw.overall.hits[name]:
            yield f"{name}, left after cleaning", example_lines(after)
    scope = f" (in a sample of {found.sampled:,} documents)" if found.sampled < raw.overall.documents else ""
    for title, leads in (("Markup-like patterns", found.patterns), ("Repeated lines", found.lines)):
        rows = [
            (number(lead.documents / found.sampled, True), shortened(lead.text, 80), lead.example) for lead in leads
        ]
        yield f"{title} that no detector covers{scope}", aligned(rows, right=[0]) or ["none"]


def _rates(*views: Figures) -> list[tuple[str, ...]]:
    return [
        (name, *(f"{number(view.rate(name), is_share=True)} ({view.hits[name]:,})" for view in views))
        for name in views[0].hits
    ]


def _aggregates(*views: Figures) -> list[tuple[str, ...]]:
    return [
        (name, *(number(view.aggregates[name], is_share=name == "duplicate_rate") for view in views))
        for name in AGGREGATES
    ]
