"""Weighing each document by its language's model."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import in_languages, read_text, write_table
from corpusmill.filters.dsir.model import load_model
from corpusmill.filters.dsir.sample import draw
from corpusmill.filters.dsir.stage import NORMALIZED, PLAIN


def score(job: Job[tuple[str, ...]], out: Path) -> dict[str, int]:
    texts = read_text(job)
    weights = np.full((2, len(texts)), np.nan)
    samples = []
    for language, file in zip(job.settings, job.inputs["models"], strict=True):
        rows = in_languages(job, texts, [language] if language else None)
        documents = texts if rows.all() else texts.filter(rows)
        weights[:, rows] = found = load_model(file).weights(documents)
        samples.append(draw(language, documents, found))
    write_table(out / "sample.parquet", pa.concat_tables(samples))
    unscored = np.isnan(weights[0])
    plain, normalized = (pa.array(values, mask=unscored) for values in weights)
    write_table(out / "scores.parquet", {PLAIN: plain, NORMALIZED: normalized})
    return all_passed_on(int((~unscored).sum()))
