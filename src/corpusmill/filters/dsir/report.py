"""How much nearer the target the best documents are than as many random ones, measured on a sample of the corpus."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.reporting import NO_SHARDS, write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.filters.dsir.features import count_features
from corpusmill.filters.dsir.model import Model, load_model
from corpusmill.filters.dsir.sample import merged
from corpusmill.filters.dsir.stage import Reporting

_SHARES = [step / 20 for step in range(1, 21)]


def report(job: Job[Reporting], out: Path) -> dict[str, int]:
    summary, charts = [], []
    samples = merged(read_table(blob.path) for blob in job.inputs["samples"])
    for (language, fraction), file in zip(job.settings.fractions, job.inputs["models"], strict=True):
        if not (sample := samples.filter(pc.equal(samples["language"], language))):
            continue
        model, shares = load_model(file), sorted({*_SHARES, fraction})
        best = _divergences(model, sample.sort_by([(job.settings.column, "descending")])["text"], shares)
        random = _divergences(model, sample["text"], shares)
        chosen, of_language = shares.index(fraction), language and f" of {language}"
        summary.append(
            f"The best {fraction:.0%}{of_language} are at KL {best[chosen]:.3f} from the target, and a random "
            f"{fraction:.0%} at {random[chosen]:.3f} (measured on {len(sample):,} documents)."
        )
        charts.append(
            {
                "title": f"Distance{of_language} from the DSIR target",
                "x_label": "share of documents kept",
                "y_label": "KL(target ‖ kept), nats",
                "kind": "line",
                "x": shares,
                "series": {"by weight": best, "at random": random},
                "marks": {f"{fraction:.0%}": fraction},
            }
        )
    write_report(out, {"summary": summary, "charts": charts})
    return NO_SHARDS


def _divergences(model: Model, texts: pa.Array, shares: Sequence[float]) -> list[float]:
    """For the first share of the texts, and each larger one."""
    stops = [max(round(share * len(texts)), 1) for share in shares]
    counts, divergences = np.zeros_like(model.target), []
    for start, stop in pairwise([0, *stops]):
        counts += count_features(texts[start:stop], len(counts))
        divergences.append(round(model.divergence(counts), 5))
    return divergences
