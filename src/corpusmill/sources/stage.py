"""The `ingest` stage."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import mmh3
from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Examples, Graph
from corpusmill.contract.settings import FileSet, Name, Section
from corpusmill.contract.stage import Files, Job, Output, Stage, Step
from corpusmill.errors import InputError
from corpusmill.sources.formats import FORMATS
from corpusmill.store.blob import Blob

# Every later step pays a fixed price per shard, so a source with very many small files reads them in bundles.
_MANY_FILES = 200
_SMALL_BYTES = 1_000_000
_BUNDLE_BYTES = 8_000_000  # on average
_FILE_BYTES = 4_000  # what opening a file costs, in bytes of text


class Source(FileSet):
    name: Name
    """What the ledger and the reports call these files."""
    url_field: str = "url"
    """The field that holds the record's URL, if it has one."""

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        if problem := problem_with(self):
            raise ValueError(problem)
        return self


class IngestSettings(Section):
    shard_mb: float = Field(32, gt=0, le=1024)
    """About how much text goes into one shard. Results do not depend on it."""


@dataclass(frozen=True)
class Reading:
    """How to read one set of files."""

    source: str
    format: str | None = None
    text_field: tuple[str, ...] = ("text",)
    id_field: str = "id"
    url_field: str = "url"
    encoding: str = "utf-8"
    shard_bytes: int = 32_000_000
    examples_of: str | None = None
    """The setting that names these files, if they are examples. Examples have no ledger, so a bad one is an error."""


def declare(sources: Sequence[Source], settings: IngestSettings, graph: Graph) -> tuple[Corpus, Output]:
    """Returns the corpus, and a table of how many records each file gave and how many of them were rejected."""
    shard_bytes = round(settings.shard_mb * 1e6)
    readings = [
        Reading(s.name, s.format, s.text_field, s.id_field, s.url_field, _codec(s), shard_bytes) for s in sources
    ]
    step = _step("ingest", readings, [Files(source.path, f"sources.{source.name}.path") for source in sources])
    graph.add(Stage("ingest", "Reads the sources into shards. A bad record goes to the ledger.", [step]))
    text = step.output("text")
    return Corpus(step.output("records"), text, text, step.output("verdicts")), step.output("files")


def read_examples(name: str, setting: str, files: Sequence[FileSet]) -> Examples:
    """The records' `source` is the position of their file set."""
    for problem in filter(None, map(problem_with, files)):
        raise InputError(f"{setting}: {problem}")
    readings = [
        Reading(str(i), s.format, s.text_field, s.id_field, encoding=_codec(s), examples_of=setting)
        for i, s in enumerate(files)
    ]
    step = _step(f"{name}.read", readings, [Files(file_set.path, setting) for file_set in files])
    return Examples([step], step.output("records"), step.output("text"))


def split_by_file(job: Job[Sequence[Reading]]) -> Iterator[Job[Reading]]:
    for reading in job.settings:
        for blobs in _bundles(job.inputs[reading.source]):
            label = f"{reading.source}/{blobs[0].name}{' onwards' if len(blobs) > 1 else ''}"
            yield Job(reading, {"files": blobs}, {"names": [blob.name for blob in blobs]}, label)


def _bundles(blobs: Sequence[Blob]) -> Iterator[list[Blob]]:
    """Runs of files. A file's own name and size decide whether it ends one, so a new file disturbs no other run."""
    many = sum(blob.size < _SMALL_BYTES for blob in blobs) >= _MANY_FILES
    bundle: list[Blob] = []
    for blob in blobs:
        alone = not many or blob.size >= _SMALL_BYTES
        if alone and bundle:
            yield bundle
            bundle = []
        bundle.append(blob)
        if alone or mmh3.hash(blob.name, signed=False) % _BUNDLE_BYTES < blob.size + _FILE_BYTES:
            yield bundle
            bundle = []
    if bundle:
        yield bundle


def _step(name: str, readings: Sequence[Reading], files: Sequence[Files]) -> Step:
    shared = {reading.source: matched for reading, matched in zip(readings, files, strict=True)}
    work, split = "corpusmill.sources.ingest", f"{__name__}:split_by_file"
    return Step(name, f"{work}:ingest", 4, readings, shared=shared, split=split, trace=f"{work}:trace")


def _codec(files: FileSet) -> str:
    return codecs.lookup(files.encoding).name.removesuffix("-sig")


def problem_with(files: FileSet) -> str | None:
    if files.format is not None and files.format not in FORMATS:
        return f"unknown format {files.format!r}. The formats are: {', '.join(FORMATS)}."
    try:
        "a".encode(files.encoding)
    except (LookupError, ValueError):
        return f"unknown encoding {files.encoding!r}. Common ones are utf-8, utf-16, gb18030, big5 and cp1252."
    return None
