"""The running decision on each record of a shard. Each deciding stage reads the last one's and adds its own drops."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contract.tables import Mask, as_mask, read_column, read_table, write_table

VERDICTS = pa.schema(
    [
        ("stage", pa.string()),
        ("reason", pa.string()),
        ("value", pa.float64()),
        ("limit", pa.float64()),
        ("detail", pa.string()),
        ("duplicate_of", pa.string()),
        ("similarity", pa.float64()),
    ]
)


class Verdicts:
    """A record is kept while its `stage` is null. The first drop stands."""

    def __init__(self, table: pa.Table) -> None:
        self.columns = {name: table[name].combine_chunks() for name in VERDICTS.names}
        self.kept = as_mask(table["stage"].is_null())
        self._documents_in = int(self.kept.sum())
        self._dropped: Counter[str] = Counter()

    @classmethod
    def all_kept(cls, rows: int) -> "Verdicts":
        return cls(pa.table([pa.nulls(rows, field.type) for field in VERDICTS], schema=VERDICTS))

    @classmethod
    def read(cls, path: Path) -> "Verdicts":
        return cls(read_table(path))

    def drop(self, rows: Mask, stage: str, reason: str, **evidence: float | str | NDArray[Any] | pa.Array) -> None:
        """Drop those of `rows` that are still kept. Evidence is any other column: one value, or one for every row."""
        rows = rows & self.kept
        if not rows.any():
            return
        mask = pa.array(rows)
        for name, given in {"stage": stage, "reason": reason, **evidence}.items():
            values = pa.scalar(given) if np.isscalar(given) else pa.array(given)
            self.columns[name] = pc.if_else(mask, values.cast(VERDICTS.field(name).type), self.columns[name])
        self.kept = self.kept & ~rows
        self._dropped[f"dropped:{reason}"] += int(rows.sum())

    def write(self, path: Path) -> Counter[str]:
        """Returns the counts that a deciding step reports."""
        write_table(path, self.columns)
        return Counter(documents_in=self._documents_in, documents_out=int(self.kept.sum()), **self._dropped)


def read_kept(path: Path) -> Mask:
    return as_mask(read_column(path, "stage").is_null())
