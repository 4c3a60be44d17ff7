"""One shard's drops and cuts."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.rules import Ranks
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import CUTS, apply_cuts, read_column, read_table, read_text, write_table
from corpusmill.contract.verdicts import Verdicts
from corpusmill.filters.select.ranks import apply_ranks
from corpusmill.filters.select.scores import ShardScores
from corpusmill.filters.select.stage import CutRule, Decision


def choose_cuts(job: Job[Sequence[CutRule]], out: Path) -> None:
    """Cuts do not depend on which documents are kept, so a moved percentile leaves dedup's hashes cached."""
    chosen = []
    for rule, path in zip(job.settings, job.paths("spans"), strict=True):
        spans = read_table(path)
        if rule.column and rule.max is not None:
            scores = np.asarray(spans[rule.column])
            if np.isnan(scores).any():
                raise RuntimeError(f"some spans have no `{rule.column}` score")
            spans = spans.filter(scores > rule.max)
        labels = [pa.repeat(label, spans.num_rows) for label in ("select", rule.reason)]
        chosen.append(pa.table([spans["row"], spans["start"], spans["end"], *labels], schema=CUTS))
    cuts = pa.concat_tables(chosen).sort_by([("row", "ascending"), ("start", "ascending")])
    write_table(out / "cuts.parquet", cuts)
    write_table(out / "left.parquet", _units_left(out / "cuts.parquet", job))


def _units_left(cuts: Path, job: Job[Any]) -> dict[str, NDArray[np.int64]]:
    """For each document that is cut. It is measured here, so that a moved threshold reads no text."""
    rows = np.unique(read_column(cuts, "row"))
    if not len(rows):
        return {"row": rows, "units": rows}
    from corpusmill.text.units import units  # Numba is slow to import.

    return {"row": rows, "units": np.diff(units(apply_cuts(read_text(job), [cuts], rows)).offsets)}


def decide(job: Job[Decision], out: Path) -> Counter[str]:
    shard = ShardScores(job.path("verdicts"), job.paths("scores"), job.paths("hashes"))
    cutoffs = json.loads(job.path("cutoffs").read_bytes()) if job.paths("cutoffs") else {}
    rules = job.settings.rules
    for rule in rules.values():
        if rule.is_about_language:
            shard.apply(rule)
    populations = {name: shard.subject_to(rule) for name, rule in rules.items() if isinstance(rule, Ranks)}
    # A limit that a document breaks says more about it than its rank does, so ranks give their reason last.
    for rule in rules.values():
        if not isinstance(rule, Ranks) and not rule.is_about_language:
            shard.apply(rule)
    for name, rule in rules.items():
        if isinstance(rule, Ranks):
            apply_ranks(shard, rule, populations[name], cutoffs[name])
    counts: Counter[str] = Counter()
    if job.settings.min_units_after_cuts:
        counts["documents_cut"] = _drop_if_cut_short(job, shard.verdicts, job.settings.min_units_after_cuts)
    counts.update(shard.verdicts.write(out / "verdicts.parquet"))
    return counts


def _drop_if_cut_short(job: Job[Decision], verdicts: Verdicts, limit: int) -> int:
    left, lengths = read_table(job.path("left")), np.full(len(verdicts.kept), np.nan)
    lengths[left["row"].to_numpy()] = left["units"].to_numpy()
    verdicts.drop(lengths < limit, "select", "too_short_after_cuts", value=lengths, limit=limit)
    return int((~np.isnan(lengths) & verdicts.kept).sum())
