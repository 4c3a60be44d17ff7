"""Documents with the same bytes: hash each shard, then find the repeats in each partition."""

from pathlib import Path

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text
from corpusmill.dedup.keys import write_hashes
from corpusmill.dedup.outcome import write_matches
from corpusmill.dedup.repeats import Partition
from corpusmill.dedup.report import cluster_counts, write_tally
from corpusmill.text.hashing import content_hashes


def hash_documents(job: Job[None], out: Path) -> None:
    hashes = content_hashes(read_text(job))
    with (out / "hashes.bin").open("wb") as file:
        write_hashes(file, hashes, np.arange(len(hashes)))


def match_documents(job: Job[float], out: Path) -> None:
    partition = Partition(job)
    copies, firsts, tally = partition.repeats(job.settings)
    copies, firsts = copies[ours := partition.in_corpus(copies)], firsts[ours]
    documents, keepers = partition.documents[copies], partition.names(firsts)
    write_matches(out, partition.layout, documents, keepers, similarity=np.ones(len(copies)))
    write_tally(out, tally + cluster_counts(firsts))
