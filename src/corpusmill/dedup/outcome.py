"""From the matches that partitions found to each shard's verdicts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, read_table, shard_file
from corpusmill.contract.verdicts import Verdicts
from corpusmill.dedup.rows import ROW_BITS, ROW_MASK, Numbers, Rows, read_range, runs
from corpusmill.dedup.splits import part_range

MATCH = np.dtype([("document", "<i8"), ("keeper", "<i8"), ("similarity", "<f8")])


def write_matches(folder: Path, matches: Rows) -> None:
    matches.take(np.argsort(matches["document"], kind="stable")).tofile(folder / "matches.bin")


@dataclass(frozen=True)
class ShardMatches:
    number: int
    verdicts: Verdicts
    matches: Rows
    keeper_uids: pa.Array
    keeper_details: pa.Array
    """Names a keeper in the reference, which the ledger does not hold. Null for the others."""

    @property
    def rows(self) -> Numbers:
        return np.asarray(self.matches["document"] & ROW_MASK)

    def drop(self, which: Numbers, stage: str, reason: str, **evidence: Any) -> None:
        """Drop the documents of some matches, one match to a document. Evidence is one value, or one for each."""
        place = np.full(len(self.verdicts.kept), -1)
        place[self.rows[which]] = np.arange(len(which))
        dropped: Mask = place >= 0
        take = pa.array(place, mask=~dropped)
        evidence |= {"duplicate_of": self.keeper_uids.take(which), "detail": self.keeper_details.take(which)}
        columns = {
            name: given if np.isscalar(given) else pa.array(given).take(take) for name, given in evidence.items()
        }
        outside = np.asarray(columns["detail"].is_valid())
        self.verdicts.drop(dropped & outside, stage, f"{reason}_against", **columns)
        self.verdicts.drop(dropped, stage, reason, **columns)


def shard_matches(job: Job[Any], dtype: np.dtype[Any], against: str | None) -> Iterator[ShardMatches]:
    """Each shard of a job from `by_shard_group`, with its matches in order of document."""
    shards, first = part_range(job), len(job.inputs["against_records"])
    wanted = range(first + shards.start, first + shards.stop)
    matches = np.concatenate([read_range(path, dtype, "document", ROW_BITS, wanted) for path in job.paths("matches")])
    matches = matches.take(np.argsort(matches["document"], kind="stable"))
    keepers, places = np.unique(matches["keeper"], return_inverse=True)
    uids, details = _name(keepers, job, against)
    edges = np.searchsorted(matches["document"], np.arange(wanted.start, wanted.stop + 1) << ROW_BITS)
    for number, start, stop in zip(shards, edges, edges[1:], strict=False):
        verdicts, own = Verdicts.read(job.inputs["verdicts"][number].path), places[start:stop]
        yield ShardMatches(number, verdicts, matches[start:stop], uids.take(own), details.take(own))


def drop_duplicates(
    job: Job[Any], out: Path, stage: str, reason: str, limit: float, against: str | None
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shard in shard_matches(job, MATCH, against):
        similarity = np.ascontiguousarray(shard.matches["similarity"])
        shard.drop(np.arange(len(similarity)), stage, reason, similarity=similarity, value=similarity, limit=limit)
        counts.update(shard.verdicts.write(shard_file(out, "verdicts", shard.number)))
    return counts


def _name(documents: Numbers, job: Job[Any], against: str | None) -> tuple[pa.Array, pa.Array]:
    reference = job.inputs["against_records"]
    records = [*reference, *job.inputs["records"]]
    uids, details = [pa.array([], pa.string())], [pa.array([], pa.string())]
    for shard, run in runs(documents >> ROW_BITS):
        outside = shard < len(reference)
        table = read_table(records[shard].path, ["uid", "id"] if outside else ["uid"]).take(documents[run] & ROW_MASK)
        uids += table["uid"].chunks
        if outside:
            details += pc.binary_join_element_wise(against, pc.coalesce(table["id"], table["uid"]), ": ").chunks
        else:
            details.append(pa.nulls(len(table), pa.string()))
    return pa.concat_arrays(uids), pa.concat_arrays(details)
