"""Trying how a source is read on its first records, so that a wrong setting shows before a run."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from corpusmill.contract.graph import Graph
from corpusmill.contract.stage import Files
from corpusmill.errors import InputError
from corpusmill.sources.ingest import read_rows, refusing_damage
from corpusmill.sources.stage import Reading
from corpusmill.store.blob import Blob
from corpusmill.store.external import match_files

_USUAL_NAMES = ("text", "content", "contents", "raw_content", "body", "article", "document", "abstract")
_RECORDS_READ = 100
_PLAIN = Reading("data")


def find_text_field(pattern: str, base: Path, given: str | None, reading: Reading = _PLAIN) -> str:
    """The given field, or else the first usual one that has text at the start of the first file."""
    if (blob := _first_file(pattern, base)) is None:
        raise InputError(f"--source: no file with any content matches {pattern!r}.")
    problems = []
    for name in [given] if given else _USUAL_NAMES:
        try:
            _try_start(blob, replace(reading, text_field=(name,)))
        except InputError as error:
            problems.append(error)
        else:
            return name
    raise problems[0]


def try_readings(graph: Graph) -> None:
    """Raises if a source, a benchmark or a set of examples starts with nothing but rejected records."""
    for step in (step for stage in graph.stages.values() for step in stage.steps):
        for reading in step.settings if isinstance(step.settings, list) else ():
            files = step.shared[reading.source] if isinstance(reading, Reading) else None
            if isinstance(files, Files) and (blob := _first_file(files.pattern, graph.base)):
                _try_start(blob, reading)


def _first_file(pattern: str, base: Path) -> Blob | None:
    return next((blob for blob in match_files(pattern, base) if blob.size), None)


def _try_start(blob: Blob, reading: Reading) -> None:
    rows = list(islice(read_rows(blob, reading), _RECORDS_READ))
    if all(problem for *_, problem in rows):
        list(refusing_damage(iter(rows), blob, reading))
