"""Counting one language's features in the target text and in the raw text."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import as_mask, read_column
from corpusmill.errors import InputError
from corpusmill.filters.dsir.features import Counts, count_features
from corpusmill.filters.dsir.model import Model
from corpusmill.filters.dsir.stage import Fitting


def fit(job: Job[Fitting], out: Path) -> None:
    model, language = Model(_count(job, "target"), _count(job, "raw")), job.settings.language
    if np.array_equal(model.target, model.raw):
        raise InputError("dsir: `target` and `raw` hold the same text, so every document would weigh the same.")
    model.write(out / "model.parquet")
    summary = (
        f"Counted {model.target.sum():,} target and {model.raw.sum():,} raw features{language and f' of {language}'}; "
        f"KL(target ‖ raw) is {model.divergence(model.raw):.3f}."
    )
    write_summary(out, summary)


def _count(job: Job[Fitting], side: str) -> Counts:
    language, labels = job.settings.language, job.paths(f"{side}.language")
    counts = np.zeros(job.settings.hash_buckets, np.int64)
    for shard, path in enumerate(job.paths(side)):
        texts = read_column(path, "text")
        if labels:
            texts = texts.filter(as_mask(pc.equal(read_column(labels[shard], "language"), language)))
        counts += count_features(texts, len(counts))
    if counts.any():
        return counts
    if labels:
        raise InputError(
            f"dsir.{side}: its files hold no text in {language}. "
            f"Add some, or let {language} through unscored with `dsir.skip: [{language}]`."
        )
    raise InputError(
        f"dsir.{side}: its files{language and f' for {language}'} hold no words. Check their `format` and `text_field`."
    )
