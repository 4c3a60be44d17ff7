"""Texts as sentences of units, from which passages are put together."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import Hashes, Offsets, utf8
from corpusmill.text.indices import ranges
from corpusmill.text.spans import Spans, sentences
from corpusmill.text.units import located_units

_LONGEST = 80


class Sentences(NamedTuple):
    """Sentence `s` is `units[bounds[s]:bounds[s + 1]]`. One that goes on and on is taken in pieces."""

    rows: Offsets
    starts: Offsets
    ends: Offsets
    bounds: Offsets
    units: Hashes

    def passages(self, firsts: Offsets, lasts: Offsets) -> Spans:
        return Spans(self.rows[firsts], self.starts[firsts], self.ends[lasts])

    def holding(self, rows: Offsets, places: Offsets) -> Offsets:
        """The last sentence that starts at or before each byte of each text."""
        return np.asarray(np.searchsorted(self.rows << 32 | self.starts, rows << 32 | places, "right") - 1)


def split_sentences(texts: pa.Array) -> Sentences:
    (hashed, starts, ends), offsets, found = located_units(texts), utf8(texts).offsets, sentences(texts)
    unit_starts = np.repeat(offsets[:-1], np.diff(hashed.offsets)) + starts
    firsts, stops = (np.searchsorted(unit_starts, offsets[found.rows] + at) for at in (found.starts, found.ends))
    whole, piece = ranges(np.zeros_like(firsts), -((firsts - stops) // _LONGEST))
    bounds = np.append(firsts[whole] + piece * _LONGEST, len(starts))
    return Sentences(
        found.rows[whole],
        np.where(piece == 0, found.starts[whole], starts[bounds[:-1]]),
        np.where(bounds[1:] == stops[whole], found.ends[whole], ends[bounds[1:] - 1]),
        bounds,
        hashed.hashes,
    )
