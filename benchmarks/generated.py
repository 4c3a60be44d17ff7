"""Corpora of any size, generated from a real set.

A document has the lines of a real one, with each sentence swapped for a random real sentence of about its length. So it
reads, scores and tokenizes much like real text, though its vocabulary is only the real set's. One document in 50 is a
copy of an earlier one, and one in 50 a copy with its first sentence changed.
"""

import re
from functools import cache

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.data import read_set

_SENTENCE = re.compile(r".+?(?:[.!?] |[。！？]|\n+|$)\n*", re.DOTALL)
_NEIGHBOURS = 2000


@cache
def _pool(name, longest):
    """All sentences, sorted so that neighbours can stand for each other, and each document's places among them."""
    documents = [_SENTENCE.findall(record["text"][:longest]) for record in read_set(name)]
    sentences = sorted({one for document in documents for one in document}, key=lambda s: (s[-1] == "\n", len(s), s))
    places = {sentence: place for place, sentence in enumerate(sentences)}
    shapes = [np.array([places[sentence] for sentence in document]) for document in documents if document]
    return pa.array(sentences, pa.large_string()), shapes


def texts(name, seed, longest=None):
    """Documents without end. `longest` cuts their models to that many characters."""
    (sentences, shapes), random = _pool(name, longest), np.random.default_rng(seed)
    while True:
        drawn = []
        for number, shape in enumerate(random.integers(len(shapes), size=200)):
            if number % 25 == 24:
                drawn.append(drawn[random.integers(number)].copy())
                drawn[-1][0] ^= number % 2
            else:
                drawn.append(shapes[shape] + random.integers(-_NEIGHBOURS, _NEIGHBOURS, len(shapes[shape])))
        places = len(sentences) - 1 - np.abs(len(sentences) - 1 - np.abs(np.concatenate(drawn)))
        lists = pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, drawn)]), sentences.take(places))
        yield from pc.binary_join(lists, pa.scalar("", pa.large_string())).to_pylist()


def write_corpus(folder, name, megabytes, files, seed=0, longest=None):
    """JSON Lines files with that much text in all. The number of files does not change the text."""
    folder.mkdir(parents=True, exist_ok=True)
    documents, written = enumerate(texts(name, seed, longest)), 0
    for number in range(files):
        with (folder / f"part-{seed}-{number:05d}.jsonl").open("wb") as file:
            while written < megabytes * 1e6 * (number + 1) / files:
                position, text = next(documents)
                file.write(msgspec.json.encode({"id": f"{seed}-{position}", "text": text}) + b"\n")
                written += len(text.encode())
    return written / 1e6
