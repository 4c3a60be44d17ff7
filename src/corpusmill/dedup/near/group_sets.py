"""The shingle sets of a group of candidates, brought together from their shards in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.dedup.names import NAMES
from corpusmill.dedup.numbering import ROW_BITS, Numbers, runs
from corpusmill.dedup.sections import read_section
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import Hashes
from corpusmill.text.indices import running_offsets

BLOCK_WORDS = 1 << 25
"""The sets are in a file, which is mapped anew for each block of this size so that its pages leave memory."""


class GroupSets:
    def __init__(self, shards: Sequence[Blob], group: int, members: Numbers, spill: BinaryIO) -> None:
        lengths, self.sizes = np.empty((2, len(members)), np.int64)
        names = [NAMES.empty_table()]
        for shard, run in runs(members >> ROW_BITS):
            section = read_section(shards[shard], group)
            lengths[run], self.sizes[run] = np.asarray(pc.binary_length(section["words"])) // 8, section["size"]
            spill.writelines(chunk.buffers()[2][: chunk.total_values_length] for chunk in section["words"].chunks)
            # `take` copies them, or they would hold the whole section in memory.
            names.append(section.select(NAMES.names).take(np.arange(len(section))))
        spill.flush()
        self.names, self.offsets = pa.concat_tables(names), running_offsets(lengths)
        self._spill = spill

    def blocks(self, first: int) -> Iterator[tuple[Hashes, range]]:
        """All the sets, and the next of the members from `first` on to work through."""
        for _, block in runs(self.offsets[first:-1] // BLOCK_WORDS):
            yield np.asarray(np.memmap(self._spill, np.uint64, "r")), range(first + block.start, first + block.stop)
