"""The `span_dedup` stage."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Stage, Step
from corpusmill.dedup.against import AgainstSettings, find_reference
from corpusmill.dedup.steps import FalsePositiveRate, partition_step, verdict_step

_WORK = "corpusmill.dedup.spans.cuts"


class SpanDedupSettings(AgainstSettings):
    unit: Literal["paragraph", "sentences"] = "paragraph"
    """Cut repeated paragraphs, as Dolma does, or repeated runs of sentences, as C4 does."""
    sentences: int = Field(3, ge=1, le=100)
    """How many sentences make a run."""
    keep: Literal["first", "none"] = "first"
    """Keep the first copy of a repeated passage, or cut every copy."""
    min_bytes: int = Field(80, ge=1, le=1_000_000)
    """A shorter passage is never cut, and a document that cuts leave shorter is dropped. 80 is about 13 words, or 27
    Chinese characters."""
    false_positive_rate: FalsePositiveRate = 0.01
    """Sizes the Bloom filter. Its hits are confirmed, so this trades memory for time and never changes the result."""


@dataclass(frozen=True)
class Passages:
    unit: Literal["paragraph", "sentences"]
    sentences: int
    min_bytes: int


@dataclass(frozen=True)
class Finding:
    keep: Literal["first", "none"]
    false_positive_rate: float


@dataclass(frozen=True)
class Cutting:
    reason: str
    min_bytes: int
    """It is also the shortest passage, so a document that holds the one kept copy of a paragraph is never dropped."""
    against: str | None
    false_positive_rate: float


def declare(settings: SpanDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    reference, rate = find_reference("span_dedup", settings.against, graph), settings.false_positive_rate
    passages = Passages(settings.unit, settings.sentences, settings.min_bytes)
    hashes = Step("span_dedup.hashes", f"{_WORK}:hash_shard", 1, passages, per_shard=corpus.current_text)
    twin = reference.twin(hashes, {"text": reference.text})
    finding = Finding(settings.keep, rate)
    match = partition_step("span_dedup.match", f"{_WORK}:match_passages", 1, finding, hashes, twin, corpus.verdicts)
    found = {"matches": match.output("matches"), "tallies": match.output("tally"), "lengths": hashes.output("lengths")}
    cutting = Cutting(f"repeated_{settings.unit}", settings.min_bytes, reference.label, rate)
    decide = verdict_step("span_dedup", f"{_WORK}:decide", 1, cutting, corpus, reference, found)
    doc = "Cuts passages of prose that appear more than once, and drops documents that have little else."
    graph.add(Stage("span_dedup", doc, [*reference.reading, *twin, hashes, match, decide]))
    return replace(corpus, verdicts=decide.output("verdicts"), cuts=(*corpus.cuts, decide.output("cuts")))
