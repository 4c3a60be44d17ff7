"""The steps of `gate_corpus` that profile the corpus. The comparison looks at history, so it is no step."""

from pydantic import BaseModel

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.settings import Section, Share
from corpusmill.contract.stage import Inputs, Step
from corpusmill.gates.stage import REASONS

COUNTS = "gate_corpus.counts"
PROFILE = "gate_corpus.profile"


class DriftSettings(Section):
    """Each limit is widened by three standard errors, so that a small corpus does not fail by chance."""

    max_shrink: Share = 0.5
    """The largest share of its documents that the release, or one source in it, may lose."""
    max_fall_in_share_kept: Share = 0.2
    """The most that the share kept by one stage, or of one source, may fall."""
    max_mix_change: Share = 0.4
    """The most that one source's or language's share of the release may move."""
    max_score_shift: Share = 0.3
    """The largest Kolmogorov-Smirnov distance between a score's old and new distribution in one language."""
    max_detector_rise: Share = 0.05
    """The most that the share of the release that one detector hits may rise."""


class Profile(BaseModel):
    records: dict[str, int]
    """By source."""
    dropped: dict[str, dict[str, int]]
    """By source and stage."""
    languages: dict[str, int]
    """Kept documents."""
    scores: dict[str, dict[int, int]]
    """For each `score:language`, how many documents fall into each of a fixed series of bins."""

    @property
    def kept(self) -> dict[str, int]:
        return {source: count - sum(self.dropped[source].values()) for source, count in self.records.items()}


def declare(corpus: Corpus, graph: Graph) -> None:
    tables: Inputs = {"records": corpus.records, "verdicts": REASONS, "scores": corpus.scores}
    counts = Step(COUNTS, f"{__package__}.profile:count_shard", 1, per_shard=tables)
    sums = {table: counts.output(table) for table in ("fates", "bins")}
    graph.extend("gate_corpus", counts)
    graph.extend("gate_corpus", Step(PROFILE, f"{__package__}.profile:profile", 2, shared=sums))
