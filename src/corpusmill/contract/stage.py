"""The stage contract.

A *stage* is what users see: an Airflow task and a line of the funnel. It runs its *steps* in order. A step is one
function applied to one or more *jobs*, and each job's output is cached under a key made of all that the job can see:
the step's revision, its settings and the digests of its input files. So a result cannot be stale, and a step whose
inputs came out the same is not run again.

Declarations name their functions as strings, so that building the graph imports nothing heavy.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import JsonValue

from corpusmill.store.blob import Blob

S = TypeVar("S")


@dataclass(frozen=True)
class Output:
    """The files that a step's jobs wrote as `<table>.*` or `<table>-*`, in order. No table means all its files."""

    step: str
    table: str | None = None


@dataclass(frozen=True)
class Files:
    """The user's files that match a pattern. `setting` is the recipe key that errors name."""

    pattern: str
    setting: str


@dataclass(frozen=True)
class ModelFile:
    """One file by path, URL or hub name. `filename` is the file to take from a folder or hub repository."""

    location: str
    setting: str
    filename: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Released:
    """The documents of a release in this store, such as `web/v3`."""

    name: str
    setting: str


Input = Output | Files | ModelFile | Released
Inputs = Mapping[str, Input | Sequence[Input] | None]


@dataclass(frozen=True)
class Job(Generic[S]):
    """All that a step's function may depend on."""

    settings: S
    inputs: Mapping[str, Sequence[Blob]]
    part: Mapping[str, JsonValue] = field(default_factory=dict)
    """Which part of the work this is, where the step has a `split`."""
    label: str = ""
    """What logs call this job. It is not in the key, so it must not reach the output."""
    checkpoints: Path | None = None
    """For a resumable step: a folder that belongs to this job's key, outlives a kill, and is removed on success."""

    def path(self, name: str) -> Path:
        (blob,) = self.inputs[name]
        return blob.path

    def paths(self, name: str) -> list[Path]:
        return [blob.path for blob in self.inputs.get(name, ())]


@dataclass(frozen=True)
class Step:
    name: str
    """`<stage>` or `<stage>.<what>`; unique in the graph."""
    work: str
    """`module:function`. It takes the job and an empty folder, fills the folder, and may return counts."""
    revision: int
    """Raise it whenever the same job would give other output."""
    settings: object = None
    """A pydantic model, a dataclass or plain data: only what the function reads, or a new threshold would rerun it."""
    per_shard: Inputs = field(default_factory=dict)
    """Inputs with a file for each shard. There is a job for each shard, and it gets that shard's files."""
    shared: Inputs = field(default_factory=dict)
    """Inputs that every job gets whole. With these alone, the step is one corpus-wide job."""
    split: str | None = None
    """`module:function` that takes that one job and returns the jobs to run in its place."""
    trace: str | None = None
    """`module:function` that does the job's reading again, and yields each place before it goes there. After a
    crash, the last one names the cause. A step over a shard's `text` or `documents` needs none."""
    resumable: bool = False
    counted: bool = True
    """False for a step over examples, whose documents are not the corpus's."""

    def output(self, table: str | None = None) -> Output:
        return Output(self.name, table)

    def inputs(self) -> Iterator[Input]:
        for given in (*self.per_shard.values(), *self.shared.values()):
            yield from listed(given)


@dataclass(frozen=True)
class Publication:
    """Files that get a version number once their stage has passed."""

    kind: Literal["release", "tokens", "model"]
    folders: Mapping[str, Output]
    """The output that fills each folder, as `part-00000.parquet` and so on. At the top (""), files keep their names."""


@dataclass(frozen=True)
class Stage:
    name: str
    doc: str
    steps: Sequence[Step]
    verdict: Output | None = None
    """Makes the stage a gate: the run goes on only if this verdict is a pass, whether it was cached or not."""
    publishes: Publication | None = None


def listed(given: Input | Sequence[Input] | None) -> Sequence[Input]:
    return () if given is None else given if isinstance(given, Sequence) else (given,)
