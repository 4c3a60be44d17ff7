"""How corpus-wide steps are cut into jobs of bounded memory. A small corpus gets one job; results are the same."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from corpusmill.contract.stage import Job

PARTITION_BYTES = 128 << 20
"""Of key files. A job holds about four times this."""
SHARD_GROUP_BYTES = 256 << 20
"""Of the records' tables, which stand in for the number of documents."""
PREFIXES = 1 << 16
"""A partition is a range of the keys' first 16 bits."""


def by_file(job: Job[Any]) -> Iterator[Job[Any]]:
    for blobs in zip(*job.inputs.values(), strict=True):
        yield Job(job.settings, {name: [blob] for name, blob in zip(job.inputs, blobs, strict=True)})


def by_hash(job: Job[Any]) -> Iterator[Job[Any]]:
    size = sum(blob.size for name in ("against_keys", "keys") for blob in job.inputs[name])
    count = min(max(math.ceil(size / PARTITION_BYTES), 1), PREFIXES)
    for i in range(count):
        part = {"start": i * PREFIXES // count, "stop": (i + 1) * PREFIXES // count}
        yield replace(job, part=part, label=f"partition {i + 1}")


def by_component_group(job: Job[Any]) -> Iterator[Job[Any]]:
    for i, (members, links) in enumerate(zip(job.inputs["members"], job.inputs["links"], strict=True)):
        yield replace(job, inputs={**job.inputs, "members": [members], "links": [links]}, label=f"group {i + 1}")


def by_shard_group(job: Job[Any]) -> Iterator[Job[Any]]:
    records, start, size = job.inputs["records"], 0, 0
    for stop, blob in enumerate(records, start=1):
        size += blob.size
        if size >= SHARD_GROUP_BYTES or stop == len(records):
            yield replace(job, part={"start": start, "stop": stop}, label=f"from shard {start + 1}")
            start, size = stop, 0


def part_range(job: Job[Any]) -> range:
    """The prefixes of a job from `by_hash`, or the shards of one from `by_shard_group`."""
    return range(int(str(job.part["start"])), int(str(job.part["stop"])))
