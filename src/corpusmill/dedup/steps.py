"""The parts of their declarations that the three stages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from corpusmill.contract.graph import Corpus
from corpusmill.contract.stage import Inputs, Output, Step
from corpusmill.dedup.against import Reference

WORK = "corpusmill.dedup"

FalsePositiveRate = Annotated[float, Field(ge=1e-30, le=0.5)]


@dataclass(frozen=True)
class Dropping:
    """What the ledger says."""

    stage: str
    reason: str
    limit: float
    against: str | None


@dataclass(frozen=True)
class Filtering:
    """What the report of a stage that finds equal hashes says."""

    members: str
    false_positive_rate: float
    against: str | None


def outputs(steps: Sequence[Step], table: str) -> list[Output]:
    return [step.output(table) for step in steps]


@dataclass(frozen=True)
class Exchange:
    """Declares a stage's corpus-wide steps. The sizes of its per-shard `files` decide how they are split."""

    corpus: Corpus
    reference: Reference
    files: Output
    against_files: Sequence[Output]

    def step(self, name: str, work: str, revision: int, settings: object, split: str, inputs: Inputs) -> Step:
        shared = {**inputs, "sized": self.files, "against_sized": self.against_files}
        return Step(name, f"{WORK}.{work}", revision, settings, shared=shared, split=f"{WORK}.splits:{split}")

    def deal_hashes(self, stage: str) -> Step:
        inputs: Inputs = {
            "hashes": self.files,
            "against_hashes": self.against_files,
            "records": self.corpus.records,
            "against_records": self.reference.records,
            "verdicts": self.corpus.verdicts,
        }
        return self.step(f"{stage}.keys", "keys:deal_hashes", 2, None, "by_shard_group", inputs)

    def drop_duplicates(self, dropping: Dropping, match: Step) -> Step:
        inputs = {"matches": match.output("matches"), "verdicts": self.corpus.verdicts}
        return self.step(dropping.stage, "outcome:drop_duplicates", 2, dropping, "by_corpus_group", inputs)

    def report(self, stage: str, work: str, settings: object, tallied: Sequence[Step]) -> Step:
        shared = {
            "tallies": outputs(tallied, "tally"),
            "against_records": self.reference.records,
            "against_manifest": self.reference.manifest,
        }
        split = f"{WORK}.splits:with_reference_digest"
        return Step(f"{stage}.report", f"{WORK}.{work}", 1, settings, shared=shared, split=split)
