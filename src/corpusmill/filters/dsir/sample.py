"""A random sample of each language for the report, which would otherwise read the whole corpus after every refresh.

It is the documents with the lowest hashes, so the shards' samples merge into one that does not depend on sharding.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.filters.dsir.model import Weights
from corpusmill.filters.dsir.stage import NORMALIZED, PLAIN
from corpusmill.text.hashing import content_hashes
from corpusmill.text.indices import equal_before

_DOCUMENTS = 1000
_CHARACTERS = 2000  # of each, so that one book neither fills memory nor decides the result
_SCHEMA = pa.schema(
    {
        "language": pa.string(),
        "hash": pa.uint64(),
        "text": pa.large_string(),
        PLAIN: pa.float64(),
        NORMALIZED: pa.float64(),
    }
)


def draw(language: str, texts: pa.Array, weights: Weights) -> pa.Table:
    hashes = content_hashes(texts)[:, 0]
    rows = np.argsort(hashes, kind="stable")[:_DOCUMENTS]
    beginnings = pc.utf8_slice_codeunits(texts.take(rows), 0, _CHARACTERS)
    columns = [pa.repeat(language, len(rows)), hashes[rows], beginnings, weights.plain[rows], weights.normalized[rows]]
    return pa.table(columns, schema=_SCHEMA)


def merged(samples: Iterable[pa.Table]) -> pa.Table:
    """Each language's documents are in random order."""
    whole = _SCHEMA.empty_table()
    for sample in samples:
        whole = pa.concat_tables([whole, sample]).sort_by([("language", "ascending"), ("hash", "ascending")])
        languages = whole["language"].to_numpy()
        whole = whole.filter(equal_before(languages) < _DOCUMENTS)
    return whole
