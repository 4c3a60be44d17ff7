"""What a later refresh needs to know of this corpus, in a few numbers that go into the manifest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table
from corpusmill.gates.drift.stage import Profile
from corpusmill.gates.verdict import EXAMPLES, Evidence, Example
from corpusmill.text.display import shortened

_LANGUAGES_WITH_SCORES = 8


@dataclass
class _File:
    records: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    first_dropped: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The shard and row of an example of each reason."""

    @property
    def suspicion(self) -> float:
        """The share dropped, discounted in a small file."""
        return self.reasons.total() / (self.records + 10)


def profile(job: Job[None], out: Path) -> None:
    files: dict[str, dict[str, _File]] = defaultdict(lambda: defaultdict(_File))
    dropped: dict[str, Counter[str]] = defaultdict(Counter)
    languages: Counter[str] = Counter()
    scores: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    shards = len(job.paths("records"))
    for shard, (records, verdicts) in enumerate(zip(job.paths("records"), job.paths("verdicts"), strict=True)):
        columns = _scores(job.paths("scores")[shard::shards])
        table = _joined(read_table(records, ["source", "file"]), read_table(verdicts, ["stage", "reason"]))
        language = columns.pop("language", pa.chunked_array([pa.nulls(len(table), pa.string())])).fill_null("any")
        table = table.append_column("language", language).append_column("row", pa.arange(0, len(table)))
        keys = ["source", "file", "stage", "reason", "language"]
        for group in table.group_by(keys, use_threads=False).aggregate([("row", "count"), ("row", "min")]).to_pylist():
            file, count = files[group["source"]][group["file"]], group["row_count"]
            file.records += count
            if group["stage"] is None:
                languages[group["language"]] += count
            else:
                dropped[group["source"]][group["stage"]] += count
                file.reasons[group["reason"]] += count
                file.first_dropped.setdefault(group["reason"], (shard, group["row_min"]))
        for name, values in columns.items():
            binned = pa.table({"language": language, "bin": _bins(values)}).drop_null()
            for group in (
                binned.group_by(["language", "bin"], use_threads=False).aggregate([([], "count_all")]).to_pylist()
            ):
                scores[name, group["language"]][group["bin"]] += group["count_all"]

    main = {language for language, _ in languages.most_common(_LANGUAGES_WITH_SCORES)}
    found = Profile(
        records={source: sum(file.records for file in own.values()) for source, own in files.items()},
        dropped={source: dict(dropped[source]) for source in files},
        languages=dict(languages),
        scores={
            f"{name}:{language}": dict(sorted(bins.items()))
            for (name, language), bins in scores.items()
            if language in main
        },
    )
    (out / "report.json").write_text(found.model_dump_json(), encoding="utf-8")
    evidence = {source: _evidence(job, source, own) for source, own in files.items()}
    (out / "evidence.json").write_bytes(TypeAdapter(dict[str, Evidence]).dump_json(evidence))


def _scores(paths: list[Path]) -> dict[str, pa.ChunkedArray]:
    """The language, and the models' scores. The many heuristics show in the share kept."""
    columns: dict[str, pa.ChunkedArray] = {}
    for path in paths:
        fields = [field for field in pq.read_schema(path) if not field.name.startswith("heuristics")]
        names = [field.name for field in fields if pa.types.is_floating(field.type) or field.name == "language"]
        columns.update(zip(names, read_table(path, names).columns, strict=True))
    return columns


def _joined(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.table([*left.columns, *right.columns], [*left.column_names, *right.column_names])


def _bins(values: pa.ChunkedArray) -> pa.Array:
    """Bins about 0.02 wide near 0, and 2% wide far from it, suit probabilities and perplexities alike."""
    scaled = np.nan_to_num(np.arcsinh(np.asarray(values, np.float64)) * 50).clip(-1e4, 1e4)
    return pa.array(np.floor(scaled).astype(np.int32), mask=np.asarray(pc.is_null(values, nan_is_null=True)))


def _evidence(job: Job[None], source: str, files: dict[str, _File]) -> Evidence:
    """A dropped document from each of the source's files that lose the most."""
    worst = sorted((name for name in files if files[name].reasons), key=lambda name: -files[name].suspicion)[:EXAMPLES]
    examples = []
    for name in worst:
        ((reason, _),) = files[name].reasons.most_common(1)
        shard, row = files[name].first_dropped[reason]
        (record,) = read_table(job.paths("records")[shard], ["uid", "id", "record"]).slice(row, 1).to_pylist()
        text = " ".join(read_column(job.paths("text")[shard], "text")[row].as_py()[:200].split())
        examples.append(Example(source=source, file=name, snippet=f"{reason}: {shortened(text, 60)}", **record))
    if not worst:
        return Evidence()
    file = files[worst[0]]
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in file.reasons.most_common(3))
    note = f"{source}/{worst[0]} loses the most: {file.reasons.total():,} of {file.records:,} records ({reasons})."
    return Evidence(examples=examples, note=note)
