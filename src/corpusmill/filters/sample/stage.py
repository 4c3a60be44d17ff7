"""The last step of `ingest` in a sample run. It is no stage of its own, so that any run of a DAG can be a sample."""

from dataclasses import replace

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Step


def declare(share: float, corpus: Corpus, graph: Graph) -> Corpus:
    inputs = {"text": corpus.text, "verdicts": corpus.verdicts}
    step = Step("ingest.sample", "corpusmill.filters.sample.draw:draw", 1, {"sample": share}, per_shard=inputs)
    graph.extend("ingest", step)
    return replace(corpus, raw_text=step.output("text"), text=step.output("text"), verdicts=step.output("verdicts"))
