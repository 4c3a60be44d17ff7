"""From example files to a bounded sample of short pieces, with both classes present in every language."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import has_text, read_column, read_table
from corpusmill.errors import InputError
from corpusmill.filters.classifier.labels import is_positive, lookup
from corpusmill.filters.classifier.model import prepare
from corpusmill.filters.classifier.scripts import CHINESE, OTHER, mostly_chinese, spelled_out
from corpusmill.filters.classifier.stage import Fitting
from corpusmill.text.display import shortened, visible
from corpusmill.text.hashing import content_hashes, draws
from corpusmill.text.indices import equal_before
from corpusmill.text.spans import Spans, span_texts

Splitter = Callable[[pa.Array, str], Iterator[tuple[str, Spans]]]
"""Cuts texts of one kind (`positive`, `negative` or `prose`) into pieces to train on, and names their kind."""
Cells = dict[str, dict[str, pa.Table]]
"""By language and kind: the pieces' `text`, `hash`, `document` (its hash) and `priority`, most wanted first."""

_MAX_PIECES = 200_000  # of one kind in one language


def gather(job: Job[Fitting], split: Splitter) -> Cells:
    """A language that only one class has is left out, or the model would learn the language in place of the class."""
    cells: Cells = {}
    for given_kind, texts, languages in _examples(job):
        for language in languages.unique().drop_null().to_pylist():
            if job.settings.languages is None or language in job.settings.languages:
                kinds, these = cells.setdefault(language, {}), texts.filter(pc.equal(languages, language))
                for kind, spans in split(these, given_kind):
                    pieces = _pieces(these, spans)
                    kinds[kind] = _most_wanted(pa.concat_tables([kinds[kind], pieces]) if kind in kinds else pieces)
    return {
        language: {kind: pieces for kind, pieces in sorted(cells[language].items()) if len(pieces)}
        for language in _covered(cells, job.settings)
    }


def _examples(job: Job[Fitting]) -> Iterator[tuple[str, pa.Array, pa.Array]]:
    """Each shard's kind, texts and languages."""
    labels = _read_labels(job.paths("labelled.records"), job.settings)
    for kind in ("positive", "negative", "prose", "labelled"):
        for number, path in enumerate(job.paths(f"{kind}.text")):
            texts = read_column(path, "text")
            if identified := job.paths(f"{kind}.language"):
                languages = read_column(identified[number], "language").cast(pa.string())
            else:
                languages = pc.if_else(mostly_chinese(texts), CHINESE, OTHER)
            if kind != "labelled":
                yield kind, texts, languages
                continue
            for name, rows in (("positive", labels[number]), ("negative", pc.invert(labels[number]))):
                yield name, texts.filter(rows), languages.filter(rows)


def _read_labels(shards: Sequence[Path], fitting: Fitting) -> list[pa.Array]:
    """For each shard, whether each record is positive; null for a blank label."""
    if not (labelling := fitting.labelling):
        return []
    setting, labels = f"{fitting.place.setting}.fit", []
    fields_by_file: dict[tuple[str, str], set[str]] = defaultdict(set)
    for shard in shards:
        positive = []
        for record in read_table(shard, ["source", "file", "record", "metadata"]).to_pylist():
            fields = json.loads(record["metadata"] or "{}")
            found = (name for name in labelling.label_field if lookup(fields, name) is not None)
            fields_by_file[record["source"], record["file"]].update(fields, found)
            try:
                positive.append(is_positive(fields, labelling))
            except ValueError as error:
                where = f"{visible(record['file'])}:{record['record']}"
                raise InputError(f"{setting}.labelled: {where}: {error}") from error
        labels.append(pa.array(positive, pa.bool_()))
    # Otherwise a misspelt field, or a file that names it differently, would silently give no examples.
    everywhere = set[str]().union(*fields_by_file.values())
    for (_, file), present in fields_by_file.items():
        unknown = [name for name in labelling.label_field if name not in everywhere]
        if unknown or present.isdisjoint(labelling.label_field):
            names = visible(shortened(", ".join(sorted(present)), 200)) or "none"
            raise InputError(
                f"{setting}.label_field: no record of {visible(file)} has a field "
                f"{(unknown or labelling.label_field)[0]!r} (its other fields: {names})."
            )
    return labels


def _pieces(texts: pa.Array, spans: Spans) -> pa.Table:
    prepared = prepare(span_texts(texts, spans), "units")
    has_words = has_text(prepared)
    prepared, spans = prepared.filter(has_words), spans.take(has_words)
    hashes = content_hashes(prepared)[:, 0]
    # Every document gives a piece before any gives two, so that a few long ones do not fill the sample.
    priority = draws(hashes, "piece")
    priority[np.lexsort((priority, spans.rows))] += equal_before(spans.rows)
    documents = content_hashes(prepare(texts, "units"))[spans.rows, 0]
    return pa.table({"text": prepared, "hash": hashes, "document": documents, "priority": priority})


def _most_wanted(pieces: pa.Table) -> pa.Table:
    """Without repeats, which would stand on both sides of a held-out test. File order plays no part."""
    order: NDArray[np.intp] = np.lexsort([pieces[key].to_numpy() for key in ("document", "hash", "priority")])
    _, first = np.unique(pieces["hash"].to_numpy()[order], return_index=True)
    return pieces.take(order[np.sort(first)[:_MAX_PIECES]])


def _covered(cells: Cells, fitting: Fitting) -> list[str]:
    counts: dict[str, Counter[str]] = {"positive": Counter(), "negative": Counter()}
    for language, kinds in cells.items():
        for kind, pieces in kinds.items():
            counts["positive" if kind == "positive" else "negative"][language] += len(pieces["document"].unique())
    # A few strays in a large file of another language are not a sample of their own.
    needed = {side: min(max(found.total() // 50, 3), 50) for side, found in counts.items()}
    wanted = fitting.languages or sorted(cells) or [OTHER]
    short = {language: side for side in counts for language in wanted if counts[side][language] < needed[side]}
    if short and (fitting.languages or len(short) == len(wanted)):
        language, side = next(iter(short.items()))
        setting = fitting.place.setting
        skip = f", or let it through unscored with `{setting}.skip: [{language}]`" if fitting.languages else ""
        raise InputError(
            f"{setting}.fit: a model for {spelled_out(language)} text needs {needed[side]} or more different {side} "
            f"records in it, and the files have {counts[side][language]}. Add some{skip}."
        )
    return sorted(set(wanted) - set(short))
