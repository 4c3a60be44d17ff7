"""The one pass that finds where a text may need repair. In dirty text that is still under a tenth of the bytes."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import re2
from numpy.typing import NDArray

from corpusmill.cleaning.repair import Trigger
from corpusmill.text.buffers import Bytes, decode
from corpusmill.text.jit import kernel

TriggerTable = NDArray[np.uint64]
"""For each code point: in the low half, the triggers that it ends; in the high half, those that it starts."""

_NEWLINE = 0x0A
_HALF = np.uint64(32)
_AFTER_ANY = np.uint64(1)
_CONTEXT = 200  # bytes after a trigger, so that a passage holds the options of an exam question


def trigger_table(triggers: Iterable[Trigger]) -> TriggerTable:
    table = np.zeros(0x110000, np.uint64)
    for number, (first, second) in enumerate(dict.fromkeys(triggers), start=1):
        bit = np.uint64(np.uint32(1 << number)) if first else _AFTER_ANY  # NumPy refuses a 32nd trigger.
        table[_members(second)] |= bit
        if first:
            table[_members(first)] |= bit << _HALF
    return table


def passages(data: bytes, table: TriggerTable) -> list[list[int]]:
    """The start and end of each run of whole lines that holds a trigger."""
    found: list[list[int]] = _find(np.frombuffer(data, np.uint8), table).tolist()
    return found


@cache
def _members(characters: str) -> list[int]:
    runs = re2.findall(f"[{characters}]+".encode(), _all_characters())
    return list(map(ord, b"".join(runs).decode()))


@cache
def _all_characters() -> bytes:
    points = np.r_[:0xD800, 0xE000:0x30000].astype("<u4")
    return str(points, "utf-32-le").encode()


@kernel
def _next_trigger(data: Bytes, at: int, awaited: np.uint64, table: TriggerTable) -> int:
    while at < len(data):
        # With a branch of its own, the step to the next ASCII character does not wait for this one to be read.
        while at < len(data) and data[np.uint64(at)] < 0x80:
            entry = table[data[np.uint64(at)]]
            if entry & (awaited | _AFTER_ANY):
                return at
            awaited = entry >> _HALF
            at += 1
        while at < len(data) and data[np.uint64(at)] >= 0x80:
            point, size = decode(data, at)
            entry = table[np.uint64(point)]
            if entry & (awaited | _AFTER_ANY):
                return at
            awaited = entry >> _HALF
            at += size
    return at


@kernel
def _find(data: Bytes, table: TriggerTable) -> NDArray[np.int64]:
    found = np.empty((len(data) // _CONTEXT + 1, 2), np.int64)
    count = end = 0
    at = _next_trigger(data, 0, table[_NEWLINE] >> _HALF, table)
    while at < len(data):
        start = at
        while start > end and data[start - 1] != _NEWLINE:
            start -= 1
        if count == 0 or start > end:
            found[count, 0] = start
            count += 1
        end = max(end, min(at + _CONTEXT, len(data)))
        while end < len(data) and data[end - 1] != _NEWLINE:
            end += 1
        found[count - 1, 1] = end
        point, size = decode(data, at)
        at = _next_trigger(data, at + size, table[point] >> _HALF, table)
    return found[:count]
