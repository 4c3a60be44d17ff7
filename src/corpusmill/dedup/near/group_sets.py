"""The shingle sets of a group of candidates, brought together from their shards in bounded memory."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from corpusmill.contract.stage import Job
from corpusmill.dedup.near.sets import INDEX
from corpusmill.dedup.rows import ROW_BITS, ROW_MASK, Numbers, map_rows, runs
from corpusmill.text.buffers import Hashes

BLOCK_WORDS = 1 << 25
"""More than this goes to a file, which is mapped anew for each block so that its pages leave memory."""


class GroupSets:
    def __init__(self, job: Job[Any], members: Numbers, spill: BinaryIO) -> None:
        starts, lengths, self.sizes = np.empty((3, len(members)), np.int64)
        for shard, run in runs(members >> ROW_BITS):
            index = np.fromfile(job.inputs["index"][shard].path, INDEX)
            places = np.searchsorted(index["row"], members[run] & ROW_MASK)
            lengths[run], self.sizes[run] = index["words"][places], index["size"][places]
            starts[run] = np.cumsum(index["words"])[places] - lengths[run]
        self.offsets = np.concatenate(([0], np.cumsum(lengths)))
        self._spill = spill
        self._held = np.empty(self.offsets[-1], np.uint64) if self.offsets[-1] <= BLOCK_WORDS else None

        files, at = [*job.inputs["against_sets"], *job.inputs["sets"]], 0
        for shard, run in runs(members >> ROW_BITS):
            words = map_rows(files[shard].path, np.uint64)
            for start, end in _joined(starts[run], starts[run] + lengths[run]):
                if self._held is None:
                    spill.write(words[start:end].data)
                else:
                    self._held[at : at + end - start] = words[start:end]
                at += end - start
        spill.flush()

    def blocks(self, first: int) -> Iterator[tuple[Hashes, range]]:
        """All the sets, and the next of the members from `first` on to work through."""
        for _, block in runs(self.offsets[first:-1] // BLOCK_WORDS):
            words = np.asarray(np.memmap(self._spill, np.uint64, "r")) if self._held is None else self._held
            words.flags.writeable = False  # so that both kinds share one compiled kernel
            yield words, range(first + block.start, first + block.stop)


def _joined(starts: Numbers, ends: Numbers) -> Iterator[tuple[int, int]]:
    """Ranges, with those that touch made one."""
    apart = starts[1:] != ends[:-1]
    return zip(starts[np.r_[True, apart]].tolist(), ends[np.r_[apart, True]].tolist(), strict=True)
