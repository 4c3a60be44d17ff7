"""The `release` stage."""

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Job, Output, Publication, Released, Stage, Step


def declare(corpus: Corpus, graph: Graph) -> Output:
    """Returns the release's documents, a file for each shard."""
    ledger = Step(
        "release.ledger",
        "corpusmill.release.tables:write_ledger",
        2,
        per_shard={
            "records": corpus.records,
            "verdicts": corpus.verdicts,
            "scores": corpus.scores,
            "cuts": corpus.cuts,
        },
    )
    documents = Step(
        "release.documents",
        "corpusmill.release.tables:write_documents",
        2,
        per_shard={
            **corpus.current_text,
            "records": corpus.records,
            "language": corpus.language,
            "kept": ledger.output("kept"),
        },
    )
    folders = {"documents": documents.output("documents"), "ledger": ledger.output("ledger")}
    doc = "Writes the kept documents, and a ledger that accounts for every record, as a numbered version."
    graph.add(Stage("release", doc, [ledger, documents], publishes=Publication("release", folders)))
    return folders["documents"]


def declare_pinned(name: str, graph: Graph) -> Output:
    """Returns the documents of a release that exists already."""
    shared = {"documents": Released(name, "release")}
    step = Step(
        "open_release", "corpusmill.release.tables:link_documents", 1, shared=shared, split=f"{__name__}:by_file"
    )
    graph.add(Stage("open_release", "Takes the documents of a pinned release.", [step]))
    return step.output("documents")


def by_file(job: Job[None]) -> list[Job[None]]:
    return [Job(None, {"documents": [blob]}, label=blob.name) for blob in job.inputs["documents"]]
