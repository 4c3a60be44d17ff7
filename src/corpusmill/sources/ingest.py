"""Reading one file, or one bundle of small files, into shards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from corpusmill.contract.stage import Job
from corpusmill.errors import InputError
from corpusmill.sources.fields import Row, rows_of
from corpusmill.sources.formats import FORMATS, format_of
from corpusmill.sources.records import REJECTIONS, Unreadable
from corpusmill.sources.shards import ShardWriter
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import STREAM_ERRORS, open_bytes
from corpusmill.store.blob import Blob
from corpusmill.text.display import visible


def ingest(job: Job[Reading], out: Path) -> Counter[str]:
    reading = job.settings
    shards = ShardWriter(out, reading.source, reading.shard_bytes)
    for blob in job.inputs["files"]:
        rows = read_rows(blob, reading)
        shards.add_file(blob.name, _refusing_damage(rows, blob, reading) if reading.examples_of else rows)
    return shards.finish()


def read_rows(blob: Blob, reading: Reading) -> Iterator[Row]:
    """A row for every record of a file."""
    if not blob.size:
        return
    format_name = reading.format or format_of(blob.name)
    if format_name is None:
        raise InputError(
            f"{_where(blob, reading)}: its name does not tell its format. Leave it out of the path, "
            f"or set `format` to one of: {', '.join(FORMATS)}."
        )
    reader, _, has_fields = FORMATS[format_name]
    if not has_fields:
        reading = replace(reading, text_field=("text",), id_field="id", url_field="url")
    try:
        with open_bytes(blob.path) as file:
            records = resolve_name(f"{__package__}.{reader}")(file, replace(reading, format=format_name))
            yield from rows_of(records, reading)
        # Otherwise the store would keep the new contents under the old contents' key.
        if Blob.of(blob.path).digest != blob.digest:
            raise Unreadable("it changed while it was being read. Run again once it is complete")
    except Unreadable as error:
        raise InputError(f"{_where(blob, reading)}: {visible(str(error))}.") from error
    except STREAM_ERRORS as error:
        cause = visible(str(error).strip())
        raise InputError(f"{_where(blob, reading)}: it is cut short, damaged or not {format_name}: {cause}") from error


def _refusing_damage(rows: Iterator[Row], blob: Blob, reading: Reading) -> Iterator[Row]:
    for row in rows:
        if (problem := row[-1]) and problem.reason in REJECTIONS:
            raise InputError(f"{_where(blob, reading)}:{row[0]}: {problem.detail}.")
        yield row


def _where(blob: Blob, reading: Reading) -> str:
    return f"{reading.examples_of or f'sources.{reading.source}'}: {visible(blob.name)}"
