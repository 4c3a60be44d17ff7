"""What the ledger calls a keeper. Names travel with the keys, so that no job looks them up across the corpus."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.contract.stage import Job

NAMES = pa.schema([("uid", pa.string()), ("outside_id", pa.string())])
"""`outside_id` names a document of the reference, which the ledger does not hold. It is null for the others."""


def read_names(job: Job[Any]) -> Iterator[pa.Table]:
    """A table for each of the job's shards."""
    for given, outside in (("against_records", True), ("records", False)):
        for blob in job.inputs.get(given, ()):
            with blob.open() as file:
                table = pq.ParquetFile(file).read(["uid", "id"] if outside else ["uid"], use_threads=False)
            ids = pc.coalesce(table["id"], table["uid"]) if outside else pa.nulls(len(table), pa.string())
            yield pa.table([table["uid"], ids], schema=NAMES)
