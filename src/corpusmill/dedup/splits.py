"""How corpus-wide steps are cut into jobs of bounded memory. A small corpus gets one job; results are the same.

Neighbouring shards form groups. Each group deals its keys out to as many hash partitions as there are groups, and the
matches that those find are dealt back to the groups. No split opens a file.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from pydantic import JsonValue, TypeAdapter

from corpusmill.contract.stage import Job
from corpusmill.dedup.numbering import ROW_BITS, Numbers
from corpusmill.store.blob import Blob, digest_of

GROUP_BYTES = 64 << 20
"""Of the shards' hashes or signatures. A job holds up to about ten times this."""

_SIZED = ("against_sized", "sized")  # Inputs that only the split looks at.


@dataclass(frozen=True)
class Layout:
    """How a stage's shards are grouped, and which of its step's jobs this is."""

    number: int
    groups: int
    group_shards: int
    reference_shards: int

    @staticmethod
    def of(job: Job[Any]) -> "Layout":
        return _LAYOUT.validate_python(job.part)

    @property
    def first_shard(self) -> int:
        """Of the job's group."""
        return self.number * self.group_shards

    @property
    def corpus_start(self) -> int:
        """The documents below this number are the reference's."""
        return self.reference_shards << ROW_BITS

    def groups_of(self, documents: Numbers) -> Numbers:
        return (documents >> ROW_BITS) // self.group_shards


_LAYOUT = TypeAdapter(Layout)


def by_file(job: Job[Any]) -> Iterator[Job[Any]]:
    for blobs in zip(*job.inputs.values(), strict=True):
        yield Job(job.settings, {name: [blob] for name, blob in zip(job.inputs, blobs, strict=True)})


def by_shard_group(job: Job[Any]) -> Iterator[Job[Any]]:
    """Every input but `matches` has a file for each shard, and a job gets those of its own group."""
    layout, inputs = _lay_out(job)
    for number in range(layout.groups):
        own = {}
        for name, blobs in inputs.items():
            start = number * layout.group_shards - (0 if name.startswith("against_") else layout.reference_shards)
            own[name] = blobs if name == "matches" else blobs[max(start, 0) : max(start + layout.group_shards, 0)]
        yield Job(job.settings, own, asdict(replace(layout, number=number)), f"shard group {number + 1}")


def by_corpus_group(job: Job[Any]) -> Iterator[Job[Any]]:
    """Leaves out the groups that hold only the reference's shards."""
    return (part for part in by_shard_group(job) if part.inputs["verdicts"])


def by_hash(job: Job[Any]) -> Iterator[Job[Any]]:
    layout, inputs = _lay_out(job)
    for number in range(layout.groups):
        yield Job(job.settings, inputs, asdict(replace(layout, number=number)), f"partition {number + 1}")


def by_component_group(job: Job[Any]) -> Iterator[Job[Any]]:
    layout, inputs = _lay_out(job)
    for number, (members, links) in enumerate(zip(inputs["members"], inputs["links"], strict=True)):
        own = {**inputs, "members": [members], "links": [links]}
        yield Job(job.settings, own, asdict(replace(layout, number=number)), f"candidate group {number + 1}")


def with_sizes(job: Job[Any]) -> Iterator[Job[Any]]:
    """One job, which needs the sizes of the shards' files and not the files."""
    sizes: dict[str, JsonValue] = {name: [blob.size for blob in job.inputs[name]] for name in _SIZED}
    yield Job(job.settings, _lay_out(job)[1], sizes)


def with_reference_digest(job: Job[Any]) -> Iterator[Job[Any]]:
    """One job, which needs the digest of the reference's files and not the files."""
    inputs = dict(job.inputs)
    digest = digest_of([blob.digest for blob in inputs.pop("against_records")])
    yield Job(job.settings, inputs, {"against_digest": digest})


def _lay_out(job: Job[Any]) -> tuple[Layout, dict[str, Sequence[Blob]]]:
    """The layout, and the inputs that are for the jobs."""
    sizes = [blob.size for name in _SIZED for blob in job.inputs[name]]
    group_shards = len(sizes) if sum(sizes) <= GROUP_BYTES else max(GROUP_BYTES // max(sizes), 1)
    layout = Layout(0, math.ceil(len(sizes) / group_shards), group_shards, len(job.inputs["against_sized"]))
    return layout, {name: blobs for name, blobs in job.inputs.items() if name not in _SIZED}
