"""What a later refresh needs to know of this corpus, in a few numbers that go into the manifest."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table, write_table
from corpusmill.gates.drift.stage import Profile

_LANGUAGES_WITH_SCORES = 8
_BINS = pa.schema([("score", pa.string()), ("language", pa.string()), ("bin", pa.int32()), ("count", pa.int64())])


def count_shard(job: Job[None], out: Path) -> None:
    """Writes how many of each file's records met each fate, with the first one's row; and the scores' histograms."""
    records = read_table(job.path("records"), ["source", "file"])
    verdicts = read_table(job.path("verdicts"), ["stage", "reason"])
    scores = _scores(job.paths("scores"))
    language = scores.pop("language", pa.nulls(len(records), pa.string())).fill_null("any")
    keys = [*records.column_names, *verdicts.column_names, "language"]
    rows = pa.table([*records.columns, *verdicts.columns, language, pa.arange(0, len(records))], [*keys, "row"])
    fates = rows.group_by(keys, use_threads=False).aggregate([("row", "count"), ("row", "min")])
    write_table(out / "fates.parquet", fates.rename_columns({"row_count": "count", "row_min": "row"}))
    histograms = (_histogram(name, values, language) for name, values in scores.items())
    write_table(out / "bins.parquet", pa.concat_tables([_BINS.empty_table(), *histograms]))


def profile(job: Job[None], out: Path) -> None:
    records: Counter[str] = Counter()
    dropped: dict[str, dict[str, int]] = defaultdict(dict)
    for source, stage, count in _summed(job.paths("fates"), ["source", "stage"]):
        records[source] += count
        if stage:
            dropped[source][stage] = count
    fates = _summed(job.paths("fates"), ["language", "stage"])
    languages = Counter({language: count for language, stage, count in fates if stage is None})
    largest = dict(languages.most_common(_LANGUAGES_WITH_SCORES))
    scores: dict[str, dict[int, int]] = defaultdict(dict)
    for score, language, number, count in _summed(job.paths("bins"), ["score", "language", "bin"]):
        if language in largest:
            scores[f"{score}:{language}"][number] = count
    found = Profile(
        records=records, dropped={source: dropped[source] for source in records}, languages=languages, scores=scores
    )
    (out / "report.json").write_text(found.model_dump_json(), encoding="utf-8")


def _summed(paths: list[Path], keys: list[str]) -> list[tuple[Any, ...]]:
    table = pa.concat_tables(read_table(path, [*keys, "count"]) for path in paths)
    sums = table.group_by(keys, use_threads=False).aggregate([("count", "sum")])
    sums = sums.sort_by([(key, "ascending") for key in keys])
    return list(zip(*(sums[name].to_pylist() for name in (*keys, "count_sum")), strict=True))


def _scores(paths: list[Path]) -> dict[str, pa.ChunkedArray]:
    """The language, and the models' scores. The many heuristics show in the share kept."""
    columns: dict[str, pa.ChunkedArray] = {}
    for path in paths:
        fields = [field for field in pq.read_schema(path) if not field.name.startswith("heuristics")]
        names = [field.name for field in fields if pa.types.is_floating(field.type) or field.name == "language"]
        columns.update(zip(names, read_table(path, names).columns, strict=True))
    return columns


def _histogram(score: str, values: pa.ChunkedArray, language: pa.ChunkedArray) -> pa.Table:
    """Bins about 0.02 wide near 0, and 2% wide far from it, suit probabilities and perplexities alike."""
    scaled = np.nan_to_num(np.arcsinh(np.asarray(values, np.float64)) * 50).clip(-1e4, 1e4)
    bins = pa.array(np.floor(scaled).astype(np.int32), mask=np.asarray(pc.is_null(values, nan_is_null=True)))
    table = pa.table({"language": language, "bin": bins}).drop_null()
    counts = table.group_by(["language", "bin"], use_threads=False).aggregate([([], "count_all")])
    return pa.table(
        [pa.repeat(score, len(counts)), counts["language"], counts["bin"], counts["count_all"]], _BINS.names
    )
