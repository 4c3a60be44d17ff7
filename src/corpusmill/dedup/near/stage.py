"""The `near_dedup` stage."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.stage import Inputs, Stage, Step
from corpusmill.dedup.against import AgainstSettings, find_reference
from corpusmill.dedup.near.banding import PERMUTATIONS, Banding
from corpusmill.dedup.steps import WORK, Dropping, Exchange, outputs

_MAX_PERMUTATIONS = 16_384
_MIN_RECALL = 0.5

SIGNATURES = "near_dedup.signatures"
"""The step whose table `signatures` speeds up `nearest.nearest_documents`."""


@dataclass(frozen=True)
class Shingling:
    of: Literal["units", "characters"] = "units"
    size: int = 5


@dataclass(frozen=True)
class Signing:
    shingling: Shingling = Shingling()
    permutations: int = PERMUTATIONS


@dataclass(frozen=True)
class Matching:
    threshold: float
    banding: Banding
    max_bucket_comparisons: int
    against: str | None


class NearDedupSettings(AgainstSettings):
    threshold: float = Field(0.8, ge=0.1, le=1)
    """Drop a document whose exact Jaccard similarity with an earlier, kept one is at least this."""
    shingles: Literal["units", "characters"] = "units"
    """Units are lower-cased words, or characters in Chinese, with no punctuation. `characters` takes the text as is."""
    shingle_size: int = Field(5, ge=1, le=100)
    """How many of those make a shingle."""
    bands: int | None = Field(None, ge=1, le=1024)
    """With `rows`, sets the LSH bands by hand. By default both follow from the threshold."""
    rows: int | None = Field(None, ge=1)
    """MinHash values in each band."""
    max_bucket_comparisons: int = Field(128, ge=1, le=1_000_000_000)
    """In each band, compare a document with at most this many kept ones. It keeps templated sites in linear time."""

    @model_validator(mode="after")
    def _check_bands(self) -> Self:
        if (self.bands is None) != (self.rows is None):
            raise ValueError("give both `bands` and `rows`, or neither")
        banding = self.banding
        choice = f"{banding.bands} bands of {banding.rows} rows"
        if banding.permutations > _MAX_PERMUTATIONS:
            raise ValueError(f"{choice} are {banding.permutations:,} values, and the limit is {_MAX_PERMUTATIONS:,}")
        if (recall := banding.recall(self.threshold)) < _MIN_RECALL:
            raise ValueError(
                f"{choice} find {recall:.1%} of the pairs at the threshold {self.threshold}: their recall reaches "
                f"{_MIN_RECALL:.0%} only at {math.ceil(banding.similarity_at(_MIN_RECALL) * 1e4) / 1e4}. "
                "Raise `threshold`, or leave out `bands` and `rows` to have them derived."
            )
        return self

    @property
    def banding(self) -> Banding:
        return Banding(self.bands, self.rows) if self.bands and self.rows else Banding.for_threshold(self.threshold)

    @property
    def signing(self) -> Signing:
        return Signing(Shingling(self.shingles, self.shingle_size), self.banding.permutations)


def declare(settings: NearDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    reference, signing = find_reference("near_dedup", settings.against, graph), settings.signing
    matching = Matching(settings.threshold, settings.banding, settings.max_bucket_comparisons, reference.label)

    sign = Step(SIGNATURES, f"{WORK}.near.minhash:sign_shard", 1, signing, per_shard=corpus.current_text)
    sign_twin = reference.twin(sign, {"text": reference.text})
    exchange = Exchange(corpus, reference, sign.output("signatures"), outputs(sign_twin, "signatures"))
    signed: Inputs = {
        "signatures": exchange.files,
        "against_signatures": exchange.against_files,
        "verdicts": corpus.verdicts,
    }
    band = exchange.step("near_dedup.bands", "near.buckets:deal_bands", 3, matching.banding, "by_shard_group", signed)
    keys = {"keys": band.output("keys")}
    link = exchange.step("near_dedup.buckets", "near.buckets:link_buckets", 2, None, "by_hash", keys)
    links, length = {"links": link.output("links")}, signing.permutations
    group = exchange.step("near_dedup.components", "near.components:group_links", 2, length, "with_sizes", links)

    ours = {**corpus.current_text, "records": corpus.records, "candidates": group.output("candidates")}
    gather = Step("near_dedup.shingles", f"{WORK}.near.sets:gather_sets", 3, signing.shingling, per_shard=ours)
    theirs = {"text": reference.text, "against_records": reference.records}
    gather_twin = reference.twin(gather, {**theirs, "candidates": group.output("against_candidates")})
    sets = outputs([*gather_twin, gather], "sets")
    grouped: Inputs = {"members": group.output("members"), "links": group.output("links"), "sets": sets}
    match = exchange.step("near_dedup.match", "near.greedy:match_group", 3, matching, "by_component_group", grouped)
    dropping = Dropping("near_dedup", "near_duplicate", settings.threshold, reference.label)
    decide = exchange.drop_duplicates(dropping, match)
    report = exchange.report("near_dedup", "near.report:report_search", matching, [link, match])

    steps = [*reference.reading, *sign_twin, sign, band, link, group, *gather_twin, gather, match, decide, report]
    doc = "Drops each document that shares most of its shingles with an earlier, kept one, by exact Jaccard similarity."
    graph.add(Stage("near_dedup", doc, steps))
    return replace(corpus, verdicts=decide.output("verdicts"))
