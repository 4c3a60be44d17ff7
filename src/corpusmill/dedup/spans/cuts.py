"""Repeated passages: hash each shard's, find the repeats in each partition, then cut them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import CUTS, read_text, shard_file, write_table
from corpusmill.dedup.batches import batches
from corpusmill.dedup.keys import write_hashes
from corpusmill.dedup.numbering import Numbers
from corpusmill.dedup.outcome import ShardMatches, shard_matches, write_matches
from corpusmill.dedup.repeats import Partition
from corpusmill.dedup.report import cluster_counts, write_tally
from corpusmill.dedup.spans.passages import hash_passages
from corpusmill.dedup.spans.stage import Cutting, Finding, Passages
from corpusmill.text.buffers import Bytes, Offsets, utf8
from corpusmill.text.jit import kernel

_BATCH_BYTES = 1 << 21  # Passages take little room beside their text, so more of it fits in the cache.
_FIELDS = ("start", "end", "outer_start", "outer_end", "text_length")
_PLACE = np.dtype([(field, "<u4") for field in _FIELDS])
"""Where a passage is in its text, without and with the white space around it."""


def hash_shard(job: Job[Passages], out: Path) -> None:
    first = 0
    with (out / "hashes.bin").open("wb") as hashes_file, (out / "places.bin").open("wb") as places_file:
        for texts in batches(read_text(job), size=_BATCH_BYTES):
            spans, hashes = hash_passages(texts, job.settings)
            places = np.empty((len(hashes), len(_FIELDS)), np.uint32)
            _locate(*utf8(texts), *spans, places)
            write_hashes(hashes_file, hashes, first + spans.rows)
            places_file.write(places.data)
            first += len(texts)


def match_passages(job: Job[Finding], out: Path) -> None:
    partition = Partition(job)
    copies, others, tally = partition.repeats(job.settings.false_positive_rate)
    write_tally(out, tally + cluster_counts(others[partition.in_corpus(copies)]))
    if job.settings.keep == "none":  # The first copy goes too, and names the second.
        firsts, seconds = np.unique(others, return_index=True)
        copies, others = np.concatenate((copies, firsts)), np.concatenate((others, copies[seconds]))
    copies, others = copies[ours := partition.in_corpus(copies)], others[ours]
    documents, names = partition.documents[copies], partition.names(others)
    names = names.set_column(0, "uid", pc.if_else(documents == partition.documents[others], None, names["uid"]))
    write_matches(out, partition.layout, documents, names, place=partition.keys["place"].take(copies))


def decide(job: Job[Cutting], out: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shard, places in zip(shard_matches(job), job.paths("places"), strict=True):
        counts.update(_cut_shard(shard, places, job.settings, out))
        counts.update(shard.verdicts.write(shard_file(out, "verdicts", shard.number)))
    return counts


def _cut_shard(shard: ShardMatches, path: Path, settings: Cutting, out: Path) -> dict[str, int]:
    numbers = np.asarray(shard.matches["place"])
    order = np.argsort(numbers)
    rows, places = shard.rows[order], np.fromfile(path, _PLACE).take(numbers[order])
    opens, starts, ends = _merge(rows, places["start"], places["end"])
    labels = [pa.repeat(label, len(opens)) for label in (settings.dropping.stage, settings.reason)]
    write_table(shard_file(out, "cuts", shard.number), pa.table([rows[opens], starts, ends, *labels], schema=CUTS))

    by_size = opens[np.lexsort((starts - ends, rows[opens]))]
    cut_rows, first = np.unique(rows[by_size], return_index=True)
    longest = by_size[first]
    # The breaks between cut passages go with them, and may be most of what a page of boilerplate has left.
    gaps, gap_starts, gap_ends = _merge(rows, places["outer_start"], places["outer_end"])
    left = places["text_length"][longest] - np.bincount(rows[gaps], gap_ends - gap_starts)[cut_rows]
    short = left < settings.dropping.limit
    shard.drop(order[longest[short]], settings.dropping, value=left[short])
    return {"passages_cut": len(opens), "bytes_cut": int((ends - starts).sum()), "documents_cut": int((~short).sum())}


def _merge(rows: Numbers, starts: Numbers, ends: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Join overlapping spans, which end in the order in which they start: each union's first, its start and its end."""
    opens = np.ones(len(rows), np.bool_)
    opens[1:] = (rows[1:] != rows[:-1]) | (starts[1:] >= ends[:-1])
    return np.flatnonzero(opens), starts[opens].astype(np.int64), ends[np.roll(opens, -1)].astype(np.int64)


@kernel
def _locate(data: Bytes, offsets: Offsets, rows: Offsets, starts: Offsets, ends: Offsets, out: np.ndarray) -> None:
    for i in range(len(rows)):
        first, stop = offsets[rows[i]], offsets[rows[i] + 1]
        before, after = first + starts[i], first + ends[i]
        while before > first and data[before - 1] <= 0x20:
            before -= 1
        while after < stop and data[after] <= 0x20:
            after += 1
        out[i] = starts[i], ends[i], before - first, after - first, stop - first
