"""LSH buckets, as chains: in each band, a document links to the last one before it that has the same values."""

from pathlib import Path

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.contract.verdicts import read_kept
from corpusmill.dedup.near.banding import Banding
from corpusmill.dedup.near.minhash import EMPTY, Signatures, read_signatures
from corpusmill.dedup.repeats import Partition, write_keys
from corpusmill.dedup.report import write_tally
from corpusmill.dedup.rows import Numbers, make_rows
from corpusmill.text.buffers import Hashes
from corpusmill.text.hashing import mix
from corpusmill.text.jit import kernel

KEY = np.dtype([("high", "<u8"), ("low", "<u2"), ("row", "<u4")])
"""`high` is the hash of a band's values, and `low` says which band."""
LINK = np.dtype([("document", "<i8"), ("previous", "<i8"), ("band", "<u2")])

_FALSE_POSITIVE_RATE = 0.1  # There are many keys to a document, and a false hit costs less than more probes would.


def band_shard(job: Job[Banding], out: Path) -> None:
    bands, signatures = job.settings.bands, read_signatures(job.path("signatures"), job.settings.permutations)
    wanted = (signatures[:, 0] != EMPTY) | (signatures[:, 1] != EMPTY)  # One shingle can give this value once.
    for verdicts in job.paths("verdicts"):
        wanted &= read_kept(verdicts)
    rows = np.flatnonzero(wanted)
    keys = np.empty((len(rows), bands), KEY)
    keys["low"], keys["row"] = np.arange(bands), rows[:, None]
    _hash_bands(signatures, rows, job.settings.rows, keys.ravel()["high"], bands)
    write_keys(out, keys.ravel())


def link_buckets(job: Job[None], out: Path) -> None:
    partition = Partition(job, KEY)
    later, last, tally = partition.repeats(_FALSE_POSITIVE_RATE, chained=True)
    documents, previous = partition.documents(later), partition.documents(last)
    make_rows(LINK, document=documents, previous=previous, band=partition.keys["low"][later]).tofile(out / "links.bin")
    write_tally(out, {"keys": tally["keys"]})


@kernel
def _hash_bands(signatures: Signatures, rows: Numbers, width: int, out: Hashes, bands: int) -> None:
    for i in range(len(rows)):
        signature = signatures[rows[i]]
        for band in range(bands):
            key = np.uint64(band + 1)
            for value in signature[band * width : (band + 1) * width]:
                key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) + value
            out[i * bands + band] = mix(key)
