"""Cleaning one shard, and dropping the documents of which nothing is left."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.cleaning.cleaner import Cleaner
from corpusmill.cleaning.repair import NestedTooDeeply
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import as_mask, read_column, write_table
from corpusmill.contract.verdicts import Verdicts

_cleaner = lru_cache(maxsize=1)(Cleaner)
_EMPTY, _TOO_DEEP = "empty_after_cleaning", "markup_nested_too_deeply"


def clean_shard(job: Job[CleanSettings], out: Path) -> Counter[str]:
    cleaner = _cleaner(job.settings)
    texts = read_column(job.path("text"), "text").cast(pa.large_binary()).to_pylist()
    reasons: list[str | None] = []
    counts: Counter[str] = Counter()
    for row, raw in enumerate(texts):
        try:
            texts[row], changed_by = cleaner.clean(raw)
        except NestedTooDeeply:
            texts[row] = b""
            reasons.append(_TOO_DEEP)
            continue
        reasons.append(None if texts[row] else _EMPTY)
        if changed_by:
            counts.update(["documents_changed", *(f"changed:{name}" for name in sorted(changed_by))])
    write_table(out / "text.parquet", {"text": pa.array(texts, pa.large_binary()).view(pa.large_string())})
    write_table(out / "losses.parquet", {"reason": pa.array(reasons, pa.string())})
    return counts


def drop_lost(job: Job[None], out: Path) -> Counter[str]:
    verdicts, reasons = Verdicts.read(job.path("verdicts")), read_column(job.path("losses"), "reason")
    for reason in (_EMPTY, _TOO_DEEP):
        verdicts.drop(as_mask(pc.equal(reasons, reason)), "clean", reason)
    return verdicts.write(out / "verdicts.parquet")
