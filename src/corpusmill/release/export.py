"""A release as JSON Lines."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.errors import InputError, writing_to


def export_jsonl(documents: Iterable[Path], out: Path) -> int:
    """Returns the number of documents. The file appears only when it is whole."""
    if not re.search(r"\.(jsonl?|ndjson)(\.(gz|bz2|zst))?$", out.name):
        raise InputError(
            f"{out}: export writes JSON Lines, so end the name in .jsonl, .jsonl.gz or .jsonl.zst. "
            "For Parquet, copy the release's folder `documents`."
        )
    count, encoder = 0, msgspec.json.Encoder()
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as private:
            with pa.output_stream(Path(private, out.name)) as stream:
                for batch in (batch for path in documents for batch in pq.ParquetFile(path).iter_batches(1024)):
                    rows = [{**row, "metadata": msgspec.Raw(row["metadata"] or "{}")} for row in batch.to_pylist()]
                    stream.write(encoder.encode_lines(rows))
                    count += len(rows)
            Path(private, out.name).replace(out)
    return count
