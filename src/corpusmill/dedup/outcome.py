"""From the matches that partitions found to each shard's verdicts.

A table of matches has the column `document`, the `names.NAMES` of what it matched, and its stage's evidence.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask, shard_file
from corpusmill.contract.verdicts import Verdicts
from corpusmill.dedup.numbering import ROW_BITS, ROW_MASK, Numbers, places_by_label
from corpusmill.dedup.sections import divide, read_sections, write_sections
from corpusmill.dedup.splits import Layout
from corpusmill.dedup.steps import Dropping


def write_matches(folder: Path, layout: Layout, documents: Numbers, keepers: pa.Table, **evidence: Any) -> None:
    matches = pa.table({"document": documents, **dict(zip(keepers.column_names, keepers, strict=True)), **evidence})
    write_sections(folder / "matches.bin", divide(matches, layout.groups_of(documents), layout.groups))


@dataclass(frozen=True)
class ShardMatches:
    number: int
    """Within the corpus."""
    verdicts: Verdicts
    matches: pa.Table

    @property
    def rows(self) -> Numbers:
        return np.asarray(self.matches["document"], np.int64) & ROW_MASK

    def drop(self, which: Numbers, dropping: Dropping, **evidence: Any) -> None:
        """Drop the documents of some matches, one match to a document, with a value of each evidence for each."""
        if not len(which):
            return
        place = np.full(len(self.verdicts.kept), -1)
        place[self.rows[which]] = np.arange(len(which))
        dropped: Mask = place >= 0
        keepers = self.matches.take(which)
        detail = pc.binary_join_element_wise(dropping.against or "", keepers["outside_id"], ": ")
        named = pa.table({**evidence, "duplicate_of": keepers["uid"], "detail": detail})
        named = named.take(pa.array(place, mask=~dropped))
        columns = {name: named[name].combine_chunks() for name in named.column_names}
        outside = as_mask(columns["detail"].is_valid())
        for rows, reason in ((outside, f"{dropping.reason}_against"), (dropped, dropping.reason)):
            self.verdicts.drop(rows, dropping.stage, reason, limit=dropping.limit, **columns)


def shard_matches(job: Job[Any]) -> Iterator[ShardMatches]:
    """Each of the corpus's shards in the job's group."""
    layout, verdicts = Layout.of(job), job.inputs["verdicts"]
    first = max(layout.first_shard, layout.reference_shards)
    matches = read_sections(job.inputs["matches"], layout.number)
    places = places_by_label((np.asarray(matches["document"]) >> ROW_BITS) - first, len(verdicts))
    for number, (blob, own) in enumerate(zip(verdicts, places, strict=True), start=first - layout.reference_shards):
        yield ShardMatches(number, Verdicts.read(blob.path), matches.take(own))


def drop_duplicates(job: Job[Dropping], out: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shard in shard_matches(job):
        similarity = shard.matches["similarity"]
        shard.drop(np.arange(len(similarity)), job.settings, similarity=similarity, value=similarity)
        counts.update(shard.verdicts.write(shard_file(out, "verdicts", shard.number)))
    return counts
