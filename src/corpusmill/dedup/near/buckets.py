"""LSH buckets, as chains: in each band, a document links to the last one before it that has the same values."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.dedup.keys import group_shards, write_keys
from corpusmill.dedup.near.banding import Banding
from corpusmill.dedup.near.minhash import EMPTY, Signatures, read_signatures
from corpusmill.dedup.numbering import ROW_BITS, Numbers
from corpusmill.dedup.repeats import Partition
from corpusmill.dedup.report import write_tally
from corpusmill.text.buffers import Hashes
from corpusmill.text.hashing import MULTIPLIER, mix
from corpusmill.text.jit import kernel

LINK = np.dtype([("document", "<i8"), ("previous", "<i8"), ("band", "<u2")])

_FALSE_POSITIVE_RATE = 0.1  # There are many keys to a document, and a false hit costs less than more probes would.


def deal_bands(job: Job[Banding], out: Path) -> None:
    write_keys(job, out, _band_keys(job))


def link_buckets(job: Job[None], out: Path) -> None:
    partition = Partition(job)
    later, last, tally = partition.repeats(_FALSE_POSITIVE_RATE, chained=True)
    links = partition.documents[later], partition.documents[last], np.asarray(partition.keys["low"])[later]
    np.rec.fromarrays(links, LINK).tofile(out / "links.bin")
    write_tally(out, {"keys": tally["keys"]})


def _band_keys(job: Job[Banding]) -> Iterator[pa.Table]:
    """A key's `high` is the hash of a band's values, and its `low` says which band."""
    banding = job.settings
    for shard, path, kept in group_shards(job, "signatures"):
        for first, signatures in read_signatures(path, banding.permutations):
            signed = (signatures[:, 0] != EMPTY) | (signatures[:, 1] != EMPTY)  # One shingle can give this value once.
            rows = np.flatnonzero(signed if kept is None else signed & kept[first : first + len(signed)])
            hashes = np.empty(len(rows) * banding.bands, np.uint64)
            _hash_bands(signatures, rows, banding.rows, hashes, banding.bands)
            bands = np.tile(np.arange(banding.bands, dtype=np.uint16), len(rows))
            documents = (shard << ROW_BITS | first + rows).repeat(banding.bands)
            yield pa.table({"high": hashes, "low": bands, "document": documents})


@kernel
def _hash_bands(signatures: Signatures, rows: Numbers, width: int, out: Hashes, bands: int) -> None:
    for i in range(len(rows)):
        signature = signatures[rows[i]]
        for band in range(bands):
            key = np.uint64(band + 1)
            for value in signature[band * width : (band + 1) * width]:
                key = (key ^ key >> np.uint64(32)) * MULTIPLIER + value
            out[i * bands + band] = mix(key)
