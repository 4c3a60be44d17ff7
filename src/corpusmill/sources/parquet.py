"""Parquet files, a batch of rows at a time."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.sources.records import Fields, NoDocument, Records, Unreadable
from corpusmill.sources.stage import Reading

_BATCH_BYTES = 1 << 20
_MAX_BATCH_ROWS = 1024


def read_parquet(file: io.BufferedReader, reading: Reading) -> Records:
    if not isinstance(file.raw, io.FileIO):
        raise Unreadable("Parquet has its own compression and is read from the end, so decompress the file first")
    with pq.ParquetFile(
        file.name, buffer_size=_BATCH_BYTES, pre_buffer=False, page_checksum_verification=True
    ) as table:
        columns = table.schema_arrow.names
        for field in reading.text_field:
            if table.metadata.num_rows and field not in columns and field.partition(".")[0] not in columns:
                raise Unreadable(f"it has no column {field!r}. Set `text_field` to one of: {', '.join(columns)}")
        number = 1
        for group in range(table.num_row_groups):
            stored = table.metadata.row_group(group)
            rows = min(stored.num_rows * _BATCH_BYTES // (stored.total_byte_size + 1) + 1, _MAX_BATCH_ROWS)
            for batch in table.iter_batches(rows, [group], use_threads=False):
                yield from enumerate(_records(batch, reading.text_field[0]), number)
                number += len(batch)


def _records(batch: pa.RecordBatch, text_field: str) -> list[Fields | NoDocument]:
    try:
        return list(_text_as_bytes(batch, text_field).to_pylist())
    except (ValueError, OverflowError) as error:
        if len(batch) > 1:
            return [record for row in range(len(batch)) for record in _records(batch.slice(row, 1), text_field)]
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            return [NoDocument("invalid_encoding", "a string in it is not valid UTF-8")]
        return [NoDocument("malformed_record", f"a value in it cannot be read: {error}")]


def _text_as_bytes(batch: pa.RecordBatch, name: str) -> pa.RecordBatch:
    """Arrow checks UTF-8 several times faster than Python decodes it and encodes it again."""
    for position in batch.schema.get_all_field_indices(name):
        if not (pa.types.is_nested(kind := batch.field(position).type) or pa.types.is_primitive(kind)):
            text = batch.column(position).cast(pa.large_string())
            text.validate(full=True)
            batch = batch.set_column(position, name, text.view(pa.large_binary()))
    return batch
