"""Writing an n-gram model in KenLM's binary format (version 5, probing hash tables).

Every worker would spend seconds parsing ARPA into a private copy. This file is mapped in no time and shared between
them. pip's KenLM reads the format, but has no `build_binary` to write it.
"""

import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.filters.perplexity.kneser_ney import UNKNOWN, Grams, Ints
from corpusmill.text.buffers import Bytes, Hashes, Offsets, utf8, word
from corpusmill.text.jit import kernel

_MAGIC = b"mmap lm http://kheafield.com/code format version 5\n"
_FORMAT_CHECK = struct.pack("<56s3f3IQ", _MAGIC, 0, 1, -0.5, 1, 0xFFFFFFFF, 0, 1)
_SLOTS_PER_ENTRY = 1.5
_WORD = [("key", "<u8"), ("number", "<u4")]
_WEIGHTS = [("probability", "<f4"), ("backoff", "<f4")]
_ENTRY = [("key", "<u8"), *_WEIGHTS]


def write_binary(path: Path, vocabulary: pa.Array, orders: Sequence[Grams]) -> None:
    sizes = [len(grams.words) for grams in orders]
    header = _FORMAT_CHECK + struct.pack(f"<B3xf12x{len(sizes)}Q", len(sizes), _SLOTS_PER_ENTRY, *sizes)
    with path.open("wb") as file:
        file.write(header + bytes(-len(header) % 8) + struct.pack("<2I", 0, len(vocabulary)))
        words = np.zeros(_slot_count(len(vocabulary)), _WORD)
        known = np.flatnonzero(np.arange(len(vocabulary)) != UNKNOWN)
        words["number"][_slots(words["key"], _murmur64a(*utf8(vocabulary))[known])] = known
        file.write(words.data)
        for grams, above in zip(orders, [*orders[1:], None], strict=True):
            file.write(_table(grams, above).data)


def _table(grams: Grams, above: Grams | None) -> NDArray[np.void]:
    size, n = grams.words.shape
    table = np.zeros(size + 1, _WEIGHTS) if n == 1 else np.zeros(_slot_count(size), _ENTRY if above else _ENTRY[:2])

    def slots(words: Ints) -> Ints:
        return words[:, 0] if n == 1 else _slots(table["key"], _keys(words))

    own = slots(grams.words)
    table["probability"][own] = -np.abs(grams.log_probabilities)
    if above:
        # Signs say when a search may stop. A probability is positive where a longer n-gram ends with this one,
        # and a backoff is minus zero unless a longer n-gram starts with it.
        table["backoff"][own] = -0.0
        contexts, suffixes = slots(above.words[:, :-1]), slots(above.words[:, 1:])
        table["backoff"][contexts] = 0.0
        table["backoff"][own[grams.log_backoffs != 0]] = grams.log_backoffs[grams.log_backoffs != 0]
        table["probability"][suffixes] = np.abs(table["probability"][suffixes])
    return table


def _slot_count(entries: int) -> int:
    return max(entries + 1, int(np.float32(_SLOTS_PER_ENTRY) * np.float32(entries)))


def _keys(words: Ints) -> Hashes:
    keys = words[:, -1].astype(np.uint64)
    for column in words.T[-2::-1]:
        keys *= np.uint64(8978948897894561157)
        keys ^= (column + 1).astype(np.uint64) * np.uint64(17894857484156487943)
    return keys


@kernel
def _slots(table: Hashes, keys: Hashes) -> Ints:
    """Where each key is in a table with linear probing. A key that is not there yet takes a free slot."""
    slots = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        slot = np.int64(keys[i] % np.uint64(len(table)))
        while table[slot] != 0 and table[slot] != keys[i]:
            slot = slot + 1 if slot + 1 < len(table) else np.int64(0)
        table[slot], slots[i] = keys[i], slot
    return slots


@kernel
def _murmur64a(data: Bytes, offsets: Offsets) -> Hashes:
    """KenLM's hash of each word. mmh3 has only its successor."""
    multiplier, shift = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for entry in range(len(hashes)):
        stop = offsets[entry + 1]
        state = np.uint64(stop - offsets[entry]) * multiplier
        for at in range(offsets[entry], stop, 8):
            block = word(data, at, min(8, stop - at))
            if at + 8 <= stop:
                block *= multiplier
                block = (block ^ block >> shift) * multiplier
            state = (state ^ block) * multiplier
        state = (state ^ state >> shift) * multiplier
        hashes[entry] = state ^ state >> shift
    return hashes
