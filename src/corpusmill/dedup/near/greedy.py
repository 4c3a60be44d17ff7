"""Resolving a group of candidates in the corpus's order: each is compared with the kept ones that share a bucket.

A dropped document is never a reason to drop another, so a chain of small edits does not merge.
"""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.dedup.near.components import read_links
from corpusmill.dedup.near.group_sets import GroupSets
from corpusmill.dedup.near.sets import jaccard, similarity_bound
from corpusmill.dedup.near.stage import Matching
from corpusmill.dedup.numbering import Numbers
from corpusmill.dedup.outcome import write_matches
from corpusmill.dedup.report import cluster_counts, write_tally
from corpusmill.dedup.splits import Layout
from corpusmill.text.buffers import Hashes, Offsets
from corpusmill.text.jit import kernel


def match_group(job: Job[Matching], out: Path) -> None:
    settings, layout, members = job.settings, Layout.of(job), np.fromfile(job.path("members"), np.int64)
    chains = np.full((len(members), settings.banding.bands), -1, np.int32)
    for links in read_links(job):
        chains[np.searchsorted(members, links["document"]), links["band"]] = np.searchsorted(members, links["previous"])
    keepers, last_compared = np.full((2, len(members)), -1, np.int32)
    similarities, counts = np.zeros(len(members)), np.zeros(3, np.int64)
    first = int(np.searchsorted(members, layout.corpus_start))
    with tempfile.TemporaryFile(dir=out) as spill:
        sets = GroupSets(job.inputs["sets"], layout.number, members, spill)
        for words, block in sets.blocks(first):
            _match(
                words,
                sets.offsets,
                sets.sizes,
                chains,
                block.start,
                block.stop,
                settings.threshold,
                settings.max_bucket_comparisons,
                last_compared,
                keepers,
                similarities,
                counts,
            )
    dropped = np.flatnonzero(keepers >= 0)
    write_matches(out, layout, members[dropped], sets.names.take(keepers[dropped]), similarity=similarities[dropped])
    tally = dict(zip(("candidate_pairs", "exact_comparisons", "capped_documents"), counts.tolist(), strict=True))
    write_tally(out, {**tally, **cluster_counts(members[keepers[dropped]])})


@kernel
def _match(
    sets: Hashes,
    offsets: Offsets,
    sizes: Numbers,
    chains: NDArray[np.int32],
    start: int,
    stop: int,
    threshold: float,
    cap: int,
    last_compared: NDArray[np.int32],
    keepers: NDArray[np.int32],
    similarities: NDArray[np.float64],
    counts: Numbers,
) -> None:
    for document in range(start, stop):
        own, size = sets[offsets[document] : offsets[document + 1]], sizes[document]
        keeper, best, capped = -1, threshold, False
        for band in range(chains.shape[1]):
            other = chains[document, band]
            if other >= 0 and keepers[other] >= 0:
                # Its link was mended in the same way, so chains hold kept documents only, however many were dropped.
                other = chains[document, band] = chains[other, band]
            for _ in range(cap):
                if other < 0:
                    break
                if last_compared[other] != document:
                    last_compared[other] = document
                    counts[0] += 1
                    theirs = sets[offsets[other] : offsets[other + 1]]
                    if similarity_bound(own, size, theirs, sizes[other]) >= best:
                        counts[1] += 1
                        similarity = jaccard(own, size, theirs, sizes[other])
                        if similarity > best or (similarity == best and (keeper < 0 or other < keeper)):
                            keeper, best = other, similarity
                other = chains[other, band]
            capped |= other >= 0
        keepers[document], similarities[document] = keeper, best
        counts[2] += capped and keeper < 0
