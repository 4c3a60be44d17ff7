"""The passages that may be cut: paragraphs, or runs of sentences, that are prose and too long to repeat by chance."""

import numpy as np
import pyarrow as pa

from corpusmill.dedup.spans.murmur import span_hashes
from corpusmill.dedup.spans.prose import paragraphs, whole_sentences
from corpusmill.dedup.spans.stage import Passages
from corpusmill.text.buffers import Hashes, strings, utf8
from corpusmill.text.hashing import mix_all
from corpusmill.text.indices import running_offsets
from corpusmill.text.spans import Spans, sentences, span_texts


def hash_passages(texts: pa.Array, passages: Passages) -> tuple[Spans, Hashes]:
    """Where each passage is, and its 128-bit hash."""
    if passages.unit == "sentences":
        return _hash_sentence_runs(texts, passages.sentences, passages.min_bytes)
    spans, prose = paragraphs(texts, passages.min_bytes)
    spans = spans.take(prose)
    return spans, span_hashes(texts, spans)


def _hash_sentence_runs(texts: pa.Array, length: int, min_bytes: int) -> tuple[Spans, Hashes]:
    """A run holds whole sentences with nothing between them but white space, which does not count."""
    outer, prose = paragraphs(texts, 1)
    places = np.flatnonzero(prose)
    data, offsets = utf8(span_texts(texts, outer.take(places)))
    unwrapped = strings(np.where(data == ord("\n"), np.uint8(ord(" ")), data), offsets)
    inner = sentences(unwrapped)
    places = places[inner.rows]
    rows, starts, ends = outer.rows[places], outer.starts[places] + inner.starts, outer.starts[places] + inner.ends

    first = np.arange(len(rows) - length + 1)
    last = first + length - 1
    gaps = np.cumsum(np.diff(places, prepend=0) > 1)
    fragments = running_offsets(~whole_sentences(unwrapped, inner))
    sizes = running_offsets(ends - starts)
    wanted = (rows[first] == rows[last]) & (gaps[first] == gaps[last]) & (fragments[first] == fragments[last + 1])
    first = first[wanted & (sizes[last + 1] - sizes[first] >= min_bytes)]

    hashes = span_hashes(unwrapped, inner)
    combined = hashes[first]
    for step in range(1, length):
        mix_all(combined.reshape(-1))
        combined += hashes[first + step]
    return Spans(rows[first], starts[first], ends[first + length - 1]), combined
