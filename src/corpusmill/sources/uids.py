"""A record's uid: a hash of its source, file and raw text, and of which occurrence of that text in the file it is."""

from collections.abc import Sequence
from pathlib import Path

import mmh3
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

_RUN_KEYS = 4_000_000
_ODD_STRIDES = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


class Uids:
    """Gives out uids in order. What it must remember beyond 32 MB waits in `scratch` until `close`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._recent: Keys = np.empty(0, np.uint64)
        self._spilled: list[Path] = []

    def of(self, texts: Sequence[bytes], files: Sequence[str], file_of_text: NDArray[np.intp]) -> pa.Array:
        """32 hexadecimal digits for each text. A file is named as `source/path`."""
        hashes = _hashes(texts) + _hashes([file.encode() for file in files])[file_of_text]
        # Half the hash is enough to count by: a collision would skip an occurrence number, and uids would stay unique.
        uids: Keys = hashes + self._earlier(hashes[:, 0])[:, None] * _ODD_STRIDES
        digits = uids.astype("<u8").tobytes().hex().encode()
        offsets = np.arange(0, len(digits) + 1, 32, dtype=np.int32)
        return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(digits))

    def close(self) -> None:
        for path in self._spilled:
            path.unlink()

    def _earlier(self, keys: Keys) -> Keys:
        """How often each key came before."""
        order = keys.argsort(kind="stable")
        keys = keys[order]
        counts = np.arange(len(keys)) - keys.searchsorted(keys) + _count_in(self._recent, keys)
        for path in self._spilled:
            counts += _count_in(np.fromfile(path, np.uint64), keys)
        self._recent = np.concatenate((self._recent, keys))
        self._recent.sort(kind="stable")  # which merges two sorted runs in linear time
        if len(self._recent) >= _RUN_KEYS:
            self._spilled.append(self._scratch / f"seen-{len(self._spilled)}")
            self._recent.tofile(self._spilled[-1])
            self._recent = np.empty(0, np.uint64)
        earlier = np.empty_like(keys)
        earlier[order] = counts
        return earlier


def _hashes(values: Sequence[bytes]) -> Keys:
    return np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, values)), "<u8").reshape(-1, 2)


def _count_in(run: Keys, keys: Keys) -> NDArray[np.intp]:
    return run.searchsorted(keys, "right") - run.searchsorted(keys)
