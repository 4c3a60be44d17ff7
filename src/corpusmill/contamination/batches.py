"""A shard's texts in pieces, so that the arrays made for each unit stay small."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import Mask
from corpusmill.text.buffers import Offsets, utf8
from corpusmill.text.indices import batch_bounds

_BATCH_BYTES = 1_000_000


def batches(texts: pa.Array, wanted: Mask) -> Iterator[tuple[Offsets, pa.Array]]:
    """The wanted rows and their texts. There is always a batch, if only an empty one."""
    for start, stop in batch_bounds(utf8(texts).offsets[:-1], _BATCH_BYTES) or [(0, 0)]:
        chosen, batch = wanted[start:stop], texts[start:stop]
        yield start + np.flatnonzero(chosen), batch if chosen.all() else batch.filter(chosen)
