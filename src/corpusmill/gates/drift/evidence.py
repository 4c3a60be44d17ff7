"""What became of the files that are suspected of a drift. It reads text, so it runs only when a gate fails."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from corpusmill.contract.tables import read_column, read_table
from corpusmill.gates.verdict import EXAMPLES, Evidence, Example
from corpusmill.store.blob import Blob
from corpusmill.text.display import excerpt

_KEPT = "kept"


class Shard(NamedTuple):
    fates: Blob
    records: Blob
    text: Blob


@dataclass
class _File:
    fates: Counter[str] = field(default_factory=Counter)
    first: dict[str, tuple[Shard, int]] = field(default_factory=dict)
    """Where a record with each fate is."""

    @property
    def suspicion(self) -> float:
        """The share dropped, discounted in a small file."""
        return (self.fates.total() - self.fates[_KEPT]) / (self.fates.total() + 10)


def typical_documents(shards: Iterable[Shard]) -> Evidence:
    """For each of the files that lose the most, a document with that file's commonest fate."""
    files: dict[tuple[str, str], _File] = defaultdict(_File)
    for shard in shards:
        for group in read_table(shard.fates.path).to_pylist():
            file, fate = files[group["source"], group["file"]], group["reason"] or _KEPT
            file.fates[fate] += group["count"]
            file.first.setdefault(fate, (shard, group["row"]))
    worst = sorted(files, key=lambda name: -files[name].suspicion)[:EXAMPLES]
    if not worst:
        return Evidence()
    fates = files[worst[0]].fates
    commonest = ", ".join(f"{fate} {count:,}" for fate, count in fates.most_common(3))
    note = f"Of the {fates.total():,} records of {'/'.join(worst[0])}: {commonest}."
    return Evidence(examples=[_example(files[name]) for name in worst], note=note)


def _example(file: _File) -> Example:
    ((fate, _),) = file.fates.most_common(1)
    shard, row = file.first[fate]
    (record,) = read_table(shard.records.path, ["source", "file", "record", "id", "uid"]).slice(row, 1).to_pylist()
    text = read_column(shard.text.path, "text")[row].as_py()
    return Example(snippet=f"{fate}: {excerpt(text, 60)}", **record)
