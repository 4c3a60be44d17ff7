"""The `span_dedup` stage."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Stage, Step
from corpusmill.dedup.against import AgainstSettings, find_reference
from corpusmill.dedup.steps import WORK, Dropping, Exchange, FalsePositiveRate, Filtering, outputs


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
    dropping: Dropping
    """Its limit is also the shortest passage, so the one kept copy of a paragraph never goes with its document."""


def declare(settings: SpanDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    reference, rate = find_reference("span_dedup", settings.against, graph), settings.false_positive_rate
    passages = Passages(settings.unit, settings.sentences, settings.min_bytes)
    hashes = Step("span_dedup.hashes", f"{WORK}.spans.cuts:hash_shard", 3, passages, per_shard=corpus.current_text)
    twin = reference.twin(hashes, {"text": reference.text})
    exchange = Exchange(corpus, reference, hashes.output("hashes"), outputs(twin, "hashes"))
    deal = exchange.deal_hashes("span_dedup")
    dealt, finding = {"keys": deal.output("keys"), "names": deal.output("names")}, Finding(settings.keep, rate)
    match = exchange.step("span_dedup.match", "spans.cuts:match_passages", 3, finding, "by_hash", dealt)
    dropping = Dropping("span_dedup", "too_short_after_cuts", settings.min_bytes, reference.label)
    cutting = Cutting(f"repeated_{settings.unit}", dropping)
    found = {"matches": match.output("matches"), "places": hashes.output("places"), "verdicts": corpus.verdicts}
    decide = exchange.step("span_dedup", "spans.cuts:decide", 2, cutting, "by_corpus_group", found)
    filtering = Filtering("copies of a passage", rate, reference.label)
    report = exchange.report("span_dedup", "report:report_repeats", filtering, [match])
    doc = "Cuts passages of prose that appear more than once, and drops documents that have little else."
    graph.add(Stage("span_dedup", doc, [*reference.reading, *twin, hashes, deal, match, decide, report]))
    return replace(corpus, verdicts=decide.output("verdicts"), cuts=(*corpus.cuts, decide.output("cuts")))
