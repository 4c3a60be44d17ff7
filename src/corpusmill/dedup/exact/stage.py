"""The `exact_dedup` stage."""

from dataclasses import replace

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Stage, Step
from corpusmill.dedup.against import AgainstSettings, find_reference
from corpusmill.dedup.steps import WORK, Dropping, Exchange, FalsePositiveRate, Filtering, outputs


class ExactDedupSettings(AgainstSettings):
    false_positive_rate: FalsePositiveRate = 0.001
    """Sizes the Bloom filter. Its hits are confirmed, so this trades memory for time and never changes the result."""


def declare(settings: ExactDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    reference, rate = find_reference("exact_dedup", settings.against, graph), settings.false_positive_rate
    hashes = Step("exact_dedup.hashes", f"{WORK}.exact.documents:hash_documents", 2, per_shard=corpus.current_text)
    twin = reference.twin(hashes, {"text": reference.text})
    exchange = Exchange(corpus, reference, hashes.output("hashes"), outputs(twin, "hashes"))
    deal = exchange.deal_hashes("exact_dedup")
    dealt = {"keys": deal.output("keys"), "names": deal.output("names")}
    match = exchange.step("exact_dedup.match", "exact.documents:match_documents", 3, rate, "by_hash", dealt)
    decide = exchange.drop_duplicates(Dropping("exact_dedup", "exact_duplicate", 1.0, reference.label), match)
    filtering = Filtering("documents", rate, reference.label)
    report = exchange.report("exact_dedup", "report:report_repeats", filtering, [match])
    doc = "Drops each document whose text an earlier one has, byte for byte."
    graph.add(Stage("exact_dedup", doc, [*reference.reading, *twin, hashes, deal, match, decide, report]))
    return replace(corpus, verdicts=decide.output("verdicts"))
