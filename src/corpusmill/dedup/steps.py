"""The parts of their declarations that the three stages share."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from corpusmill.contract.graph import Corpus
from corpusmill.contract.stage import Inputs, Output, Step
from corpusmill.dedup.against import Reference

SPLITS = "corpusmill.dedup.splits"

FalsePositiveRate = Annotated[float, Field(ge=1e-30, le=0.5)]


def outputs(steps: Sequence[Step], table: str) -> list[Output]:
    return [step.output(table) for step in steps]


def partition_step(
    name: str, work: str, revision: int, settings: object, keys: Step, twin: Sequence[Step], verdicts: Output | None
) -> Step:
    """A step whose jobs each read a `repeats.Partition`. Without `verdicts`, all keys count."""
    shared = {"against_keys": outputs(twin, "keys"), "keys": keys.output("keys"), "verdicts": verdicts}
    return Step(name, work, revision, settings, shared=shared, split=f"{SPLITS}:by_hash")


def verdict_step(
    name: str, work: str, revision: int, settings: object, corpus: Corpus, reference: Reference, found: Inputs
) -> Step:
    """A step whose jobs each read `outcome.shard_matches`."""
    shared = {**found, **reference.names, "records": corpus.records, "verdicts": corpus.verdicts}
    return Step(name, work, revision, settings, shared=shared, split=f"{SPLITS}:by_shard_group")
