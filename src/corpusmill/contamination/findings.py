"""The decision on each item, with its evidence."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contamination.index import Index
from corpusmill.contamination.stage import Thresholds
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table
from corpusmill.text.indices import equal_before, offsets_of, run_starts

BY_NGRAM, BY_SEMANTIC, SUSPECT, CLEAN, TOO_GENERIC = DECISIONS = (
    "confirmed_by_ngram",
    "confirmed_by_semantic",
    "suspect",
    "clean",
    "too_generic",
)
_SOURCES = 5
_PLACE = ["uid", "id", "source", "file", "record"]
_SOURCE = [*_PLACE, "hits", "coverage", "document_share", "cosine", "passage"]
_EVIDENCE = pa.schema(
    [
        *((name, pa.int64()) for name in ("row", "item", "hits")),
        *((name, pa.float64()) for name in ("coverage", "document_share", "cosine")),
        ("model", pa.string()),
        ("passage", pa.large_string()),
    ]
)


def decide_items(job: Job[Thresholds]) -> pa.Table:
    """A row for each item. docs/stages/contamination.md describes the columns."""
    limits, items = job.settings, read_table(job.path("items"), ["benchmark", "id", "language", "text"])
    postings = np.sort(np.concatenate([read_column(path, "posting") for path in job.paths("grams")]))
    coverage = Index.load(job.inputs["index"]).coverage(postings[run_starts(postings)], len(items))
    cosine, documents = np.full(len(items), np.nan), np.zeros(len(items), np.int64)
    reworded, sources = np.zeros(len(items), np.bool_), None
    for found in _evidence_by_shard(job):
        matched = found["item"].to_numpy()
        np.fmax.at(cosine, matched, found["cosine"].to_numpy())
        np.add.at(documents, matched, found["flagged"].to_numpy())
        reworded[matched[found["reworded"].to_numpy()]] = True
        sources = _best_sources(found if sources is None else pa.concat_tables([sources, found]))
    assert sources is not None
    unresolved = (coverage >= limits.grey_zone_from) & np.isnan(cosine)
    conditions = [coverage >= limits.coverage, reworded, unresolved, ~np.isnan(coverage)]
    decisions = pa.array(DECISIONS).take(np.select(conditions, range(len(conditions)), len(conditions)))
    offsets = offsets_of(sources["item"].to_numpy(), len(items)).astype(np.int32)
    return pa.table(
        {
            **{name: items[name] for name in ("benchmark", "id", "language")},
            "decision": decisions,
            "coverage": pa.array(coverage, from_pandas=True),
            "cosine": pa.array(cosine, from_pandas=True),
            "documents": documents,
            "text": items["text"],
            "matched_text": sources["passage"].take(pa.array(offsets[:-1], mask=np.diff(offsets) == 0)),
            "sources": pa.ListArray.from_arrays(
                offsets, pa.StructArray.from_arrays([sources[name].combine_chunks() for name in _SOURCE], _SOURCE)
            ),
        }
    )


def _evidence_by_shard(job: Job[Thresholds]) -> Iterator[pa.Table]:
    """A row for each document and item that any search paired."""
    limits, shards = job.settings, len(job.inputs["records"])
    for shard, records in enumerate(job.inputs["records"]):
        tables = [_EVIDENCE.empty_table(), *(read_table(blob.path) for blob in job.inputs["matches"][shard::shards])]
        found = pa.concat_tables(tables, promote_options="default")
        models = pc.index_in(found["model"], pa.array(list(limits.cosines), pa.string())).fill_null(-1).to_numpy()
        reworded = found["cosine"].to_numpy() >= np.array([*limits.cosines.values(), np.inf])[models]
        flagged = reworded | (found["coverage"].to_numpy() >= limits.coverage)
        found = found.append_column("reworded", [reworded]).append_column("flagged", [flagged])
        found = found.sort_by([("flagged", "descending")])  # The passage to show is one that convicts.
        best = dict.fromkeys(("flagged", "reworded", "coverage", "hits", "document_share", "cosine"), "max")
        best["passage"] = "first"
        found = found.group_by(["row", "item"], use_threads=False).aggregate(list(best.items()))
        found = found.rename_columns({f"{name}_{how}": name for name, how in best.items()}).sort_by("row")
        places = read_table(records.path, _PLACE).take(found["row"])
        yield pa.table([*found.columns, *places.columns], [*found.column_names, *_PLACE])


def _best_sources(found: pa.Table) -> pa.Table:
    """By item, best first. The sort is stable, so ties go to the earlier document."""
    found = found.sort_by([("item", "ascending"), *((key, "descending") for key in ("flagged", "coverage", "cosine"))])
    items = found["item"].to_numpy()
    return found.filter(equal_before(items) < _SOURCES)
