"""A file that says which documents should be kept, read as any source is."""

import codecs
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpusmill.errors import InputError
from corpusmill.filters.classifier.labels import is_positive, spelled
from corpusmill.filters.classifier.stage import Labelling
from corpusmill.sources.fields import Row
from corpusmill.sources.ingest import read_rows
from corpusmill.sources.records import REJECTIONS
from corpusmill.sources.stage import Reading
from corpusmill.store.blob import Blob

KEYS = ("uid", "text", "id", "url")
"""The columns that can name a document, the surest first."""

_KEEPS = dict.fromkeys(("keep", "kept", "good", "ok", "clean", "accept", "保留", "好"), True) | dict.fromkeys(
    ("drop", "dropped", "bad", "toxic", "spam", "remove", "reject", "contaminated", "删除", "差"), False
)
_SCORES_OF_HARM = ("toxicity", "contamination")


@dataclass(frozen=True)
class Label:
    line: int
    document: str
    keep: bool


@dataclass(frozen=True)
class Labels:
    file: str
    key: str
    labels: list[Label]
    reading: str
    """How the file was understood, for the user to check."""


@dataclass(frozen=True)
class LabelFile:
    path: Path
    key: str | None = None
    field: str | None = None
    keep_labels: Sequence[str] = ()
    encoding: str = "utf-8"

    def read(self, score: str) -> Labels:
        key, rows = self._rows()
        records = [{name.strip().casefold(): value for name, value in json.loads(row[4]).items()} for row in rows]
        field = self._label_field(records, score)
        # True means what the column's name says, or else what the score measures.
        true_keeps = _KEEPS.get(field, not score.startswith(_SCORES_OF_HARM))
        labels = []
        for (line, _, document, *_), record in zip(rows, records, strict=True):
            if (keep := self._keeps(record, field, true_keeps, line)) is None:
                continue
            if not (document and document.strip()):
                raise InputError(f"--labels: {self.path.name}:{line}: it has a label and no {key}.")
            labels.append(Label(line, document.decode().strip(), keep))
        meaning = f"{' or '.join(self.keep_labels)} means keep" if self.keep_labels else None
        if not meaning and any(spelled(record.get(field)) not in ("", *_KEEPS) for record in records):
            meaning = f"1, true or yes means {'keep' if true_keeps else 'drop'}"
        reading = f"documents by `{key}`, labels in `{field}`" + (f", where {meaning}" if meaning else "")
        return Labels(self.path.name, key, labels, reading)

    def _rows(self) -> tuple[str, list[Row]]:
        if not self.path.is_file():
            raise InputError(f"--labels: there is no file {self.path}")
        try:
            encoding = codecs.lookup(self.encoding).name.removesuffix("-sig")
        except LookupError as error:
            raise InputError(f"--encoding: {error}") from error
        blob, failures = Blob.of(self.path), []
        for key in [self.key] if self.key else KEYS:
            # As one text field among several, the key may be a number.
            reading = Reading("labels", None, (key, key), key, encoding=encoding, examples_of="--labels")
            try:
                rows = list(read_rows(blob, reading))
            except InputError as error:
                failures.append(str(error))
                continue
            for line, *_, problem in rows:
                if problem and problem.reason in REJECTIONS and any(row[2] for row in rows):
                    raise InputError(f"--labels: {self.path.name}:{line}: {problem.detail}.")
            if any(row[2] for row in rows):
                return key, rows
        if len(failures) == len(KEYS) and len(set(failures)) == 1:  # The fault has nothing to do with the key.
            raise InputError(failures[0])
        keys = self.key or f"{', '.join(KEYS[:-1])} or {KEYS[-1]}"
        raise InputError(f"--labels: {self.path.name} has no rows, or no column named {keys} that names documents.")

    def _label_field(self, records: list[dict[str, Any]], score: str) -> str:
        columns = [name for name in dict.fromkeys(name for record in records for name in record) if name not in KEYS]
        if self.field:
            found = [name for name in columns if name == self.field.casefold().partition(".")[0]]
        else:
            found = [name for name in columns if name == "label" or name in _KEEPS] or sorted(set(columns) - {score})
        if len(found) != 1:
            choices = f"Name one of its other columns with --label-field: {', '.join(columns)}"
            raise InputError(
                f"--labels: {self.path.name}: which column holds the label? {choices if columns else 'Add one'}."
            )
        return self.field.casefold() if self.field else found[0]

    def _keeps(self, record: dict[str, Any], field: str, true_keeps: bool, line: int) -> bool | None:
        if self.keep_labels:
            return is_positive(record, Labelling(label_field=(field,), positive_labels=tuple(self.keep_labels)))
        if (word := spelled(record.get(field))) in _KEEPS:
            return _KEEPS[word]
        try:
            true = is_positive(record, Labelling(label_field=(field,)))
        except ValueError as error:
            raise InputError(
                f"--labels: {self.path.name}:{line}: the label {word!r} is not keep or drop, good or bad, 1 or 0, "
                "true or false, or yes or no. Name each label that means keep with --keep-label."
            ) from error
        return None if true is None else true == true_keeps
