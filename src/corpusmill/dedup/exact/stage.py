"""The `exact_dedup` stage."""

from dataclasses import dataclass, replace

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Stage, Step
from corpusmill.dedup.against import AgainstSettings, find_reference
from corpusmill.dedup.steps import FalsePositiveRate, partition_step, verdict_step

_WORK = "corpusmill.dedup.exact.documents"


class ExactDedupSettings(AgainstSettings):
    false_positive_rate: FalsePositiveRate = 0.001
    """Sizes the Bloom filter. Its hits are confirmed, so this trades memory for time and never changes the result."""


@dataclass(frozen=True)
class Naming:
    """What the ledger and the report say."""

    against: str | None
    false_positive_rate: float


def declare(settings: ExactDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    reference, rate = find_reference("exact_dedup", settings.against, graph), settings.false_positive_rate
    hashes = Step("exact_dedup.hashes", f"{_WORK}:hash_documents", 1, per_shard=corpus.current_text)
    twin = reference.twin(hashes, {"text": reference.text})
    match = partition_step("exact_dedup.match", f"{_WORK}:match_documents", 1, rate, hashes, twin, corpus.verdicts)
    found = {"matches": match.output("matches"), "tallies": match.output("tally")}
    decide = verdict_step("exact_dedup", f"{_WORK}:decide", 1, Naming(reference.label, rate), corpus, reference, found)
    doc = "Drops each document whose text an earlier one has, byte for byte."
    graph.add(Stage("exact_dedup", doc, [*reference.reading, *twin, hashes, match, decide]))
    return replace(corpus, verdicts=decide.output("verdicts"))
