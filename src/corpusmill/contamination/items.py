"""The items of all benchmarks, in one table. Everywhere else, an item is its row in that table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, read_column, read_table, write_table
from corpusmill.errors import InputError
from corpusmill.text.units import units

_OPTIONS = r"(?s)\n\s*\(?A[.)．、].*\n\s*\(?B[.)．、].*"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def gather_items(job: Job[Sequence[tuple[str, str | None]]], out: Path) -> None:
    items = pa.concat_tables(_read_benchmark(job, name, language) for name, language in job.settings)
    write_table(out / "items.parquet", items)


def is_unspaced(texts: pa.Array) -> Mask:
    """Whether most of each text's units are single characters."""
    characters = pc.count_substring_regex(texts, _UNSPACED).to_numpy()
    return np.asarray(2 * characters > np.diff(units(texts).offsets))


def _read_benchmark(job: Job[Sequence[tuple[str, str | None]]], name: str, language: str | None) -> pa.Table:
    def column(part: str) -> pa.Array:
        paths = job.paths(f"{name}.{part}") or job.paths(f"{name}.question")
        return pa.chunked_array([read_column(path, "text") for path in paths], pa.large_string()).combine_chunks()

    texts, questions = column("text"), pc.replace_substring_regex(column("question"), _OPTIONS, "")
    if not len(units(texts).hashes):
        raise InputError(f"contamination.benchmarks.{name}: it has no items. Check its `path` and `fields`.")
    records = pa.concat_tables(read_table(path, ["id", "file", "record"]) for path in job.paths(f"{name}.records"))
    places = pc.binary_join_element_wise(records["file"], records["record"].cast(pa.string()), ":")
    return pa.table(
        {
            "benchmark": pa.repeat(name, len(texts)),
            "id": pc.coalesce(records["id"], places),
            "language": pa.repeat(language, len(texts)) if language else pc.if_else(is_unspaced(texts), "zh", "en"),
            "question": questions,
            "text": texts,
        }
    )
