"""Cleaning one shard, masking its other fields, and dropping the documents of which nothing is left."""

from collections import Counter
from functools import lru_cache, reduce
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.cleaning.cleaner import Cleaner
from corpusmill.cleaning.repair import NestedTooDeeply
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import as_mask, read_column, read_table, write_table
from corpusmill.contract.verdicts import Verdicts
from corpusmill.text import pii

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


def mask_metadata(job: Job[tuple[str, ...]], out: Path) -> None:
    """A record's other fields reach the release too, and often hold its title, its author or a copy of its text."""
    kinds = [kind for kind in pii.KINDS if kind in job.settings]

    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {masked(key): masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [masked(item) for item in value]
        return masked_scalar(value) if isinstance(value, str | int) else value

    @lru_cache(maxsize=4096, typed=True)
    def masked_scalar(value: str | int) -> str | int:
        spelled = str(value).encode()
        return value if (hidden := reduce(pii.mask_kind, kinds, spelled)) == spelled else hidden.decode()

    records = read_table(job.path("records"))
    metadata = [msgspec.json.encode(masked(msgspec.json.decode(row))) for row in records["metadata"].to_pylist()]
    position, column = records.schema.get_field_index("metadata"), pa.array(metadata, pa.large_string())
    write_table(out / "records.parquet", records.set_column(position, "metadata", column))


def drop_lost(job: Job[None], out: Path) -> Counter[str]:
    verdicts, reasons = Verdicts.read(job.path("verdicts")), read_column(job.path("losses"), "reason")
    for reason in (_EMPTY, _TOO_DEEP):
        verdicts.drop(as_mask(pc.equal(reasons, reason)), "clean", reason)
    return verdicts.write(out / "verdicts.parquet")
