"""How much nearer the target the best documents are than as many random ones, measured on a sample of the corpus."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column
from corpusmill.filters.dsir.features import count_features
from corpusmill.filters.dsir.model import Model, load_model
from corpusmill.filters.dsir.stage import Reporting

_SAMPLE_DOCUMENTS = 1000
_SAMPLE_CHARACTERS = 4000  # of each, so that one book neither fills memory nor decides the result
_SHARES = [step / 20 for step in range(1, 21)]


def report(job: Job[Reporting], out: Path) -> dict[str, int]:
    summary, charts = [], []
    for (language, fraction), file in zip(job.settings.fractions, job.inputs["models"], strict=True):
        sample = _sample(job, language)
        if sample is None:
            continue
        model, shares = load_model(file), sorted({*_SHARES, fraction})
        best = _divergences(model, sample.sort_by([("weight", "descending")])["text"], shares)
        random = _divergences(model, sample.sort_by("uid")["text"], shares)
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
    (out / "report.json").write_text(json.dumps({"summary": summary, "charts": charts}))
    return {"shards": 0}  # It scores none.


def _sample(job: Job[Reporting], language: str) -> pa.Table | None:
    """The documents with the lowest uids. Those are hashes, so the sample is random and does not depend on sharding."""
    sample, labels = None, job.paths("language")
    for shard, (records, scores) in enumerate(zip(job.paths("records"), job.paths("scores"), strict=True)):
        weights = read_column(scores, job.settings.column)
        places = {"shard": np.full(len(weights), shard), "row": np.arange(len(weights))}
        table = pa.table({"uid": read_column(records, "uid"), "weight": weights, **places})
        table = table.filter(pc.equal(read_column(labels[shard], "language"), language)) if language else table
        table = pa.concat_tables([table.drop_null(), *([sample] if sample else [])])
        sample = table.take(pc.bottom_k_unstable(table, _SAMPLE_DOCUMENTS, ["uid"])) if table else None
    if not sample:
        return None
    sample, paths = sample.sort_by("shard"), job.paths("text")
    shards, rows = sample["shard"].to_numpy(), sample["row"].to_numpy()
    texts = (read_column(paths[shard], "text").take(rows[shards == shard]) for shard in np.unique(shards))
    beginnings = pa.chunked_array([pc.utf8_slice_codeunits(part, 0, _SAMPLE_CHARACTERS) for part in texts])
    return sample.append_column("text", beginnings).sort_by("uid")


def _divergences(model: Model, texts: pa.Array, shares: Sequence[float]) -> list[float]:
    """For the first share of the texts, and each larger one."""
    stops = [max(round(share * len(texts)), 1) for share in shares]
    counts, divergences = np.zeros_like(model.target), []
    for start, stop in pairwise([0, *stops]):
        counts += count_features(texts[start:stop], len(counts))
        divergences.append(round(model.divergence(counts), 5))
    return divergences
