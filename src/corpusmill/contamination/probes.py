"""The index of rare words.

A *probe* is what a passage is compared with: an item's question without its quotations and templates, or the last
line of a question that follows a text to read.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contamination.arrays import load_arrays, save_arrays
from corpusmill.contamination.embedding import require_extra
from corpusmill.contamination.items import is_unspaced
from corpusmill.contamination.vocabulary import Vocabulary, build_vocabulary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, write_table
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import Offsets
from corpusmill.text.indices import offsets_of, run_starts
from corpusmill.text.units import units

_KEYS = 12
_LIGHTEST_KEY = 3  # Commoner words would wake many probes in every sentence.
_FEWEST_UNITS = 5  # Anything shorter is a heading in many documents.
_READING_UNITS = 30


class Probes(NamedTuple):
    items: Offsets
    """In ascending order."""
    offsets: Offsets
    probe_terms: Offsets
    """Probe `p` reads `probe_terms[offsets[p]:offsets[p + 1]]`."""
    is_unspaced: NDArray[np.bool_]
    total_weights: NDArray[np.float64]
    """Of its distinct terms."""
    key_offsets: Offsets
    keys: Offsets
    """Its rarest terms, under which it is listed."""
    key_weights: NDArray[np.float64]
    postings: Offsets
    posted_probes: NDArray[np.int32]
    """Term `t` is a key of `posted_probes[postings[t]:postings[t + 1]]`."""


def load_words(blobs: Sequence[Blob]) -> tuple[Vocabulary, Probes]:
    return Vocabulary(*load_arrays(blobs, Vocabulary._fields)), Probes(*load_arrays(blobs, Probes._fields))


def build_probes(job: Job[None], out: Path) -> None:
    require_extra()
    languages = read_column(job.path("items"), "language")
    items, texts = _probe_texts(job)
    vocabulary, hashed = build_vocabulary(texts, languages.unique().to_pylist()), units(texts)
    in_order, count = vocabulary.terms_of(hashed.hashes), len(texts)
    owners = np.repeat(np.arange(count), np.diff(hashed.offsets))
    order = np.lexsort((in_order, -vocabulary.weights[in_order], owners))
    distinct = order[run_starts(owners[order], in_order[order])]
    owners, terms, weights = owners[distinct], in_order[distinct], vocabulary.weights[in_order[distinct]]
    is_key = (np.arange(len(terms)) - offsets_of(owners, count)[owners] < _KEYS) & (weights > _LIGHTEST_KEY)
    probes = Probes(
        items,
        hashed.offsets,
        in_order,
        is_unspaced(texts),
        total_weights=np.bincount(owners, weights, count).astype(np.float64),
        key_offsets=offsets_of(owners[is_key], count),
        keys=terms[is_key],
        key_weights=np.bincount(owners[is_key], weights[is_key], count).astype(np.float64),
        postings=offsets_of(terms[is_key], len(vocabulary.weights)),
        posted_probes=owners[is_key][np.argsort(terms[is_key], kind="stable")].astype(np.int32),
    )
    save_arrays(out, "words", vocabulary)
    save_arrays(out, "words", probes)
    write_table(out / "probes.parquet", {"item": items, "language": languages.take(items), "text": texts})


def _probe_texts(job: Job[None]) -> tuple[Offsets, pa.Array]:
    questions = pc.utf8_trim_whitespace(read_column(job.path("own_words"), "text"))
    last_lines = pc.replace_substring_regex(questions, r"(?s)^.*\n", "")
    lengths, last_lengths = (np.diff(units(texts).offsets) for texts in (questions, last_lines))
    original = np.diff(units(read_column(job.path("items"), "question")).offsets)
    whole = np.flatnonzero(lengths >= _FEWEST_UNITS)
    asking = np.flatnonzero(
        (last_lengths >= _FEWEST_UNITS) & (last_lengths < lengths) & (original - last_lengths >= _READING_UNITS)
    )
    items = np.concatenate([whole, asking])
    order = np.argsort(items, kind="stable")
    return items[order], pa.concat_arrays([questions.take(whole), last_lines.take(asking)]).take(order)
