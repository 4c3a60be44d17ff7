"""Reading one file, or one bundle of small files, into shards."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from pkgutil import resolve_name

from corpusmill.contract.stage import Job
from corpusmill.errors import InputError
from corpusmill.sources.fields import Row, rows_of
from corpusmill.sources.formats import FORMATS, format_of, is_compressed
from corpusmill.sources.records import REJECTIONS, Records, Unreadable
from corpusmill.sources.shards import ShardWriter
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import STREAM_ERRORS, marked_encoding, open_bytes
from corpusmill.store.blob import Blob
from corpusmill.text.display import visible


def ingest(job: Job[Reading], out: Path) -> Counter[str]:
    reading = job.settings
    shards = ShardWriter(out, reading.source, reading.shard_bytes)
    for blob in job.inputs["files"]:
        rows, known = read_rows(blob, reading), FORMATS.get(reading.format or format_of(blob.name) or "")
        rows = refusing_damage(rows, blob, reading) if reading.examples_of else rows
        shards.add_file(blob.name, rows, is_one_record=bool(known and known.is_one_record))
    return shards.finish()


def trace(job: Job[Reading]) -> Iterator[str]:
    for blob in job.inputs["files"]:
        yield f"the first record of {blob.name}"
        for row in read_rows(blob, job.settings):
            yield f"the record after {blob.name}:{row[0]}"


def read_rows(blob: Blob, reading: Reading) -> Iterator[Row]:
    """A row for every record of a file."""
    format_name = reading.format or format_of(blob.name)
    if not blob.size:
        if is_compressed(blob.name) or format_name == "parquet":  # Even with no records, these have a header.
            raise InputError(
                f"{_where(blob, reading)}: it has 0 bytes, as after a failed download. Fetch or delete it."
            )
        return
    if format_name is None:
        raise InputError(
            f"{_where(blob, reading)}: its name does not tell its format. Leave it out with a glob such as *.jsonl, "
            f"or set `format` to one of: {', '.join(FORMATS)}."
        )
    reader, reading = _reader(format_name, reading)
    try:
        with open_bytes(blob) as file:
            if encoding := marked_encoding(file):
                reading = replace(reading, encoding=encoding)
            yield from rows_of(reader(file, reading), reading)
    except Unreadable as error:
        raise InputError(f"{_where(blob, reading)}: {visible(str(error))}.") from error
    except STREAM_ERRORS as error:
        cause = visible(str(error).strip())
        raise InputError(f"{_where(blob, reading)}: it is cut short, damaged or not {format_name}: {cause}") from error


@lru_cache(maxsize=64)
def _reader(format_name: str, reading: Reading) -> tuple[Callable[[BufferedReader, Reading], Records], Reading]:
    if not FORMATS[format_name].has_fields:
        reading = replace(reading, text_field=("text",), id_field="id", url_field="url")
    return resolve_name(f"{__package__}.{FORMATS[format_name].reader}"), replace(reading, format=format_name)


def refusing_damage(rows: Iterator[Row], blob: Blob, reading: Reading) -> Iterator[Row]:
    for row in rows:
        if (problem := row[-1]) and problem.reason in REJECTIONS:
            raise InputError(f"{_where(blob, reading)}:{row[0]}: {problem.detail}.")
        yield row


def _where(blob: Blob, reading: Reading) -> str:
    return f"{reading.examples_of or f'sources.{reading.source}'}: {visible(blob.name)}"
