"""The documents nearest a given text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import apply_cuts, read_column
from corpusmill.dedup.batches import batches
from corpusmill.dedup.near.minhash import Signatures, read_signatures, signatures
from corpusmill.dedup.near.sets import jaccard, shingle_sets
from corpusmill.dedup.near.shingles import shingles
from corpusmill.dedup.near.stage import Shingling, Signing
from corpusmill.dedup.numbering import ROW_BITS, ROW_MASK, Numbers, runs
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import Hashes
from corpusmill.text.jit import kernel

_SCAN_BYTES = 16 << 20  # A corpus this small is read whole, which misses nothing and takes no longer.
_SHORTLIST = 4  # times the number asked for, since signatures only estimate the order


@dataclass(frozen=True)
class Shard:
    text: Blob
    cuts: Sequence[Blob] = ()
    signatures: Blob | None = None
    """From the step `stage.SIGNATURES`, made from the same text and cuts."""


class Neighbour(NamedTuple):
    shard: int
    row: int
    similarity: float


def nearest_documents(
    text: str, shards: Sequence[Shard], count: int = 5, signing: Signing | None = None
) -> list[Neighbour]:
    """The records, kept or not, that share a shingle with the text: best first, by exact Jaccard similarity.

    In a large corpus with signatures, only the most promising are read, and one below about 0.05 may be missed.
    """
    signing, query = signing or Signing(), pa.array([text], pa.large_string())
    wanted = np.unique(shingles(query, signing.shingling).hashes)
    if not len(wanted):
        return []
    shortlist: dict[int, Numbers] = {}
    signed = [shard.signatures for shard in shards if shard.signatures]
    if len(signed) == len(shards) and sum(shard.text.size for shard in shards) > _SCAN_BYTES:
        shortlist = _shortlist(signatures(query, signing)[0], signed, count * _SHORTLIST)
    found: list[Neighbour] = []
    for number in shortlist or range(len(shards)):
        texts = apply_cuts(read_column(shards[number].text.path, "text"), [cut.path for cut in shards[number].cuts])
        rows = shortlist[number] if shortlist else np.arange(len(texts))
        similarities = np.fromiter(_similarities(wanted, batches(texts, rows), signing.shingling), np.float64)
        best = np.argsort(-similarities, kind="stable")[:count]
        found += [Neighbour(number, int(rows[i]), float(similarities[i])) for i in best if similarities[i] > 0]
    return sorted(found, key=lambda neighbour: -neighbour.similarity)[:count]


def _shortlist(signature: Signatures, blobs: Sequence[Blob], count: int) -> dict[int, Numbers]:
    """By shard, the rows that agree most with the signature. Empty if none agrees at all."""
    documents, agreements = [], []
    for shard, blob in enumerate(blobs):
        for first, others in read_signatures(blob.path, len(signature)):
            agreeing = _count_agreements(others, signature)
            rows = np.flatnonzero(agreeing)
            documents.append(shard << ROW_BITS | first + rows)
            agreements.append(agreeing[rows])
    best = np.sort(np.concatenate(documents)[np.argsort(-np.concatenate(agreements), kind="stable")[:count]])
    return {shard: best[run] & ROW_MASK for shard, run in runs(best >> ROW_BITS)}


def _similarities(wanted: Hashes, texts: Iterator[pa.Array], shingling: Shingling) -> Iterator[float]:
    for batch in texts:
        words, lengths, sizes = shingle_sets(batch, shingling)
        for end, size in zip(np.cumsum(lengths).tolist(), sizes.tolist(), strict=True):
            yield jaccard(wanted, len(wanted), words[end - size : end], size)


@kernel
def _count_agreements(signatures: Signatures, signature: Signatures) -> Numbers:
    counts = np.empty(len(signatures), np.int64)
    for i in range(len(signatures)):
        row, count = signatures[i], 0
        for k in range(len(signature)):
            count += row[k] == signature[k]
        counts[i] = count
    return counts
