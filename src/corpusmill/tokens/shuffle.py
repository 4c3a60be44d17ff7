"""A global shuffle in bounded memory: rows are dealt into piles on disk by a random `order`, and each is sorted."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

PILE_BYTES = 128 << 20


class Shuffle:
    def __init__(self, size: int, prefix: Path) -> None:
        """`size` is about the bytes of all the rows. The piles' names begin with `prefix`."""
        self._piles = [Path(f"{prefix}.{number}") for number in range(size // PILE_BYTES + 1)]

    def add(self, table: pa.Table) -> None:
        """The rows come sorted by their `order`, which is uniform in (0, 1)."""
        bounds = np.searchsorted(table["order"].to_numpy(), np.linspace(0, 1, len(self._piles) + 1))
        for number in np.flatnonzero(np.diff(bounds)):
            with self._piles[number].open("ab") as file:
                if not file.tell():
                    file.write(table.schema.serialize())
                for batch in table[bounds[number] : bounds[number + 1]].to_batches():
                    file.write(batch.serialize())

    def drain(self) -> Iterator[pa.Table]:
        """Each pile is removed as it is read, so the piles and the output together take no more room than either."""
        for pile in filter(Path.exists, self._piles):
            with pa.memory_map(str(pile)) as file:
                table = pa.ipc.open_stream(file).read_all().sort_by([("order", "ascending"), ("uid", "ascending")])
            pile.unlink()
            yield table.combine_chunks()
