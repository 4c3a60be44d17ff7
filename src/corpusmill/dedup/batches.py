"""Working through a shard a few texts at a time, which stay in the CPU's cache from one pass to the next."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Offsets, utf8
from corpusmill.text.indices import running_offsets

_BATCH_ROWS = 2048


def batches(texts: pa.Array, rows: Offsets | None = None, *, size: int = 1 << 19) -> Iterator[pa.Array]:
    """All the texts, or those in some rows, about `size` bytes at a time."""
    lengths = np.diff(utf8(texts).offsets)
    offsets, start = running_offsets(lengths if rows is None else lengths[rows]), 0
    while start < len(offsets) - 1:
        stop = min(int(np.searchsorted(offsets, offsets[start] + size)), start + _BATCH_ROWS)
        yield texts[start:stop] if rows is None else texts.take(rows[start:stop])
        start = stop
