"""Repeated passages: hash each shard's, find repeats in each partition, then cut them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import CUTS, read_text, shard_file, write_table
from corpusmill.dedup import report
from corpusmill.dedup.outcome import ShardMatches, shard_matches, write_matches
from corpusmill.dedup.repeats import Partition, write_keys
from corpusmill.dedup.rows import make_rows
from corpusmill.dedup.spans.passages import hash_passages
from corpusmill.dedup.spans.stage import Cutting, Finding, Passages
from corpusmill.dedup.splits import part_range
from corpusmill.text.buffers import utf8

KEY = np.dtype([("high", "<u8"), ("low", "<u8"), ("row", "<u4"), ("start", "<u4"), ("end", "<u4")])
MATCH = np.dtype([("document", "<i8"), ("keeper", "<i8"), ("start", "<u4"), ("end", "<u4")])
"""`keeper` holds the first copy or, where this is the first and no copy is kept, another one."""


def hash_shard(job: Job[Passages], out: Path) -> None:
    texts = read_text(job)
    spans, hashes = hash_passages(texts, job.settings)
    write_keys(
        out, make_rows(KEY, high=hashes[:, 0], low=hashes[:, 1], row=spans.rows, start=spans.starts, end=spans.ends)
    )
    np.diff(utf8(texts).offsets).tofile(out / "lengths.bin")


def match_passages(job: Job[Finding], out: Path) -> None:
    partition = Partition(job, KEY)
    copies, others, tally = partition.repeats(job.settings.false_positive_rate)
    tally += report.cluster_counts(others[partition.documents(copies) >= partition.corpus_start])
    if job.settings.keep == "none":
        firsts, seconds = np.unique(others, return_index=True)
        copies, others = np.concatenate((copies, firsts)), np.concatenate((others, copies[seconds]))
    documents, keys = partition.documents(copies), partition.keys.take(copies)
    matches = make_rows(
        MATCH, document=documents, keeper=partition.documents(others), start=keys["start"], end=keys["end"]
    )
    write_matches(out, matches.compress(documents >= partition.corpus_start))
    report.write_tally(out, tally)


def decide(job: Job[Cutting], out: Path) -> Counter[str]:
    settings, counts = job.settings, Counter[str]()
    for shard in shard_matches(job, MATCH, settings.against):
        lengths = np.fromfile(job.inputs["lengths"][shard.number].path, np.int64)
        counts.update(_cut_shard(shard, lengths, settings, out))
        counts.update(shard.verdicts.write(shard_file(out, "verdicts", shard.number)))
    if part_range(job).start == 0:
        tally = report.read_tallies(job)
        report.write_report(
            out,
            report.describe_reference(job, settings.against),
            report.describe_clusters(tally, "copies of a passage"),
            report.describe_bloom(tally, settings.false_positive_rate),
        )
    return counts


def _cut_shard(shard: ShardMatches, lengths: np.ndarray, settings: Cutting, out: Path) -> dict[str, int]:
    order = np.lexsort((shard.matches["start"], shard.rows))
    rows = shard.rows[order]
    starts, ends = (shard.matches[edge][order].astype(np.int64) for edge in ("start", "end"))
    # Runs of sentences overlap. They all have as many sentences, so they end in the order in which they start.
    opens = np.ones(len(rows), np.bool_)
    opens[1:] = (rows[1:] != rows[:-1]) | (starts[1:] >= ends[:-1])
    order, rows, starts, ends = order[opens], rows[opens], starts[opens], ends[np.roll(opens, -1)]
    labels = [pa.repeat(label, len(rows)) for label in ("span_dedup", settings.reason)]
    write_table(shard_file(out, "cuts", shard.number), pa.table([rows, starts, ends, *labels], schema=CUTS))

    by_size = np.lexsort((starts - ends, rows))
    cut_rows, longest = np.unique(rows[by_size], return_index=True)
    left = (lengths - np.bincount(rows, ends - starts, len(lengths)))[cut_rows]
    short = left < settings.min_bytes
    named = order[by_size[longest[short]]]
    shard.drop(named, "span_dedup", "too_short_after_cuts", value=left[short], limit=settings.min_bytes)
    return {"passages_cut": len(rows), "bytes_cut": int((ends - starts).sum()), "documents_cut": int((~short).sum())}
