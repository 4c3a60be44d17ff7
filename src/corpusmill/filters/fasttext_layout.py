"""Where a fastText file ends.

The library does not notice a file that was cut short: it scores with whatever was in memory, or reads on until memory
runs out. So the sizes that the file states are added up first.
"""

import mmap
import struct
from pathlib import Path
from typing import Any

_MAGIC = 793712314
_CENTROIDS = 256


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.at = data, 0

    def read(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def skip_dictionary(self) -> None:
        entries, _words, _labels, _tokens, pruned = self.read("3i2q")
        for _ in range(entries):
            if (end := self.data.find(b"\0", self.at)) < 0:
                raise ValueError("it ends within its vocabulary")
            self.at = end + 10  # The terminator, a 64-bit count and a type.
        self.at += 8 * max(pruned, 0)

    def skip_matrix(self, *, quantised: bool) -> None:
        if not quantised:
            rows, columns = self.read("2q")
            self.at += 4 * rows * columns
            return
        has_norms, rows, _columns, codes = self.read("?2qi")
        for size in (codes, rows) if has_norms else (codes,):
            self.at += size
            dimension, *_ = self.read("4i")
            self.at += 4 * dimension * _CENTROIDS


def model_size(path: Path) -> int:
    """The bytes that the model takes up at the start of a file. A `ValueError` says that they are not all there."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        cursor = _Cursor(data)
        try:
            magic, _version, *_options = cursor.read("2i12id")
            if magic != _MAGIC:
                raise ValueError("it does not start as one")
            cursor.skip_dictionary()
            (quantised,) = cursor.read("?")
            cursor.skip_matrix(quantised=quantised)
            (quantised_output,) = cursor.read("?")
            cursor.skip_matrix(quantised=quantised and quantised_output)
        except (struct.error, OverflowError) as error:
            raise ValueError("it ends early") from error
        if cursor.at > len(data):
            raise ValueError("it ends early")
        return cursor.at
