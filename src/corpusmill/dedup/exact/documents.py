"""Documents with the same bytes: hash each shard, find repeats in each partition, then give verdicts."""

from collections import Counter
from pathlib import Path

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_text
from corpusmill.dedup import report
from corpusmill.dedup.exact.stage import Naming
from corpusmill.dedup.outcome import MATCH, drop_duplicates, write_matches
from corpusmill.dedup.repeats import Partition, write_keys
from corpusmill.dedup.rows import make_rows
from corpusmill.dedup.splits import part_range
from corpusmill.text.hashing import content_hashes

KEY = np.dtype([("high", "<u8"), ("low", "<u8"), ("row", "<u4")])


def hash_documents(job: Job[None], out: Path) -> None:
    high, low = content_hashes(read_text(job)).T
    write_keys(out, make_rows(KEY, high=high, low=low, row=np.arange(len(high))))


def match_documents(job: Job[float], out: Path) -> None:
    partition = Partition(job, KEY)
    later, first, tally = partition.repeats(job.settings)
    matches = make_rows(MATCH, document=partition.documents(later), keeper=partition.documents(first), similarity=1)
    matches = matches.compress(matches["document"] >= partition.corpus_start)
    write_matches(out, matches)
    report.write_tally(out, tally + report.cluster_counts(matches["keeper"]))


def decide(job: Job[Naming], out: Path) -> Counter[str]:
    if part_range(job).start == 0:
        tally = report.read_tallies(job)
        report.write_report(
            out,
            report.describe_reference(job, job.settings.against),
            report.describe_clusters(tally, "documents"),
            report.describe_bloom(tally, job.settings.false_positive_rate),
        )
    return drop_duplicates(job, out, "exact_dedup", "exact_duplicate", 1.0, job.settings.against)
