"""Fitting a small language model from as little as a few dozen paragraphs in each language."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from corpusmill.contract.languages import UNDETERMINED, normalise
from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import has_text, read_column, read_table
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.language.samples import prepare
from corpusmill.filters.language.stage import Fitting

_MIN_CHARACTERS = 200
_MAX_BYTES = 2_000_000  # of each language
_PIECE_CHARACTERS = (8, 60)  # Short pieces leave the model no single telling word to lean on.
_PIECES = (4_000, 20_000)  # of each language
_BUCKETS = (1 << 15, 1 << 19)
_DECOY_RATE = 0.25  # More would reject real text whose subject the examples do not cover.
_FIRST_EAST_ASIAN = "\u2e80"
_VOWELS = frozenset("aeiouàáâãäåèéêëìíîïòóôõöùúûüаеиоуыэюя")


def fit(job: Job[Fitting], out: Path) -> None:
    texts: dict[str, list[str]] = defaultdict(list)
    sizes: Counter[str] = Counter(dict.fromkeys(job.settings.languages, 0))
    for language, text in _examples(job):
        if sizes[language] < _MAX_BYTES:
            texts[language].append(text)
            sizes[language] += len(text.encode())
    fit_model({language: " ".join(texts[language]) for language in sorted(sizes)}).save(out / "model.bin")
    described = ", ".join(f"{language} ({len(texts[language]):,} texts)" for language in sorted(sizes))
    write_summary(out, f"Fitted on {described}.")


def fit_model(texts: Mapping[str, str]) -> fasttext.Model:
    """Every language gives the same number of pieces, so that the amount of its text is no prior."""
    if len(texts) < 2:
        raise InputError(f"language.fit: it needs two languages or more, and found {', '.join(texts) or 'none'}.")
    for language, text in texts.items():
        if len(text) < _MIN_CHARACTERS:
            raise InputError(
                f"language.fit: {language} has {len(text)} characters of text. "
                f"It needs {_MIN_CHARACTERS} at least, and a few dozen paragraphs to work well."
            )
    count = int(np.clip(np.median([len(text) for text in texts.values()]) // 10, *_PIECES))
    labels, pieces = zip(*_pieces(texts, count), strict=True)
    return fasttext.train(
        prepare(pa.array(pieces, pa.large_string())).texts,
        labels,
        dim=16,
        minn=1,
        maxn=4,
        minCount=max(count // 200, 1),
        bucket=int(np.clip(4 * len(labels), *_BUCKETS)),
        epoch=2,
        lr=1.0,
    )


def _pieces(texts: Mapping[str, str], count: int) -> Iterator[tuple[str, str]]:
    random = Random(0)
    for _ in range(count):
        alphabetic = []
        for language, text in texts.items():
            width = random.randint(*_PIECE_CHARACTERS)
            start = random.randrange(len(text) - width)
            yield language, (piece := text[start : start + width])
            if max(piece) < _FIRST_EAST_ASIAN:
                alphabetic.append(piece)
        if alphabetic and random.random() < _DECOY_RATE:
            yield UNDETERMINED, _decoy(random.choice(alphabetic).lower(), random)


def _decoy(piece: str, random: Random) -> str:
    """Words of no language: vowels change places with vowels, and consonants with consonants.

    Without decoys, a model fitted on English and Chinese is sure that French and German are English.
    """
    characters = list(piece)
    vowels = [i for i, character in enumerate(piece) if character in _VOWELS]
    consonants = [i for i, character in enumerate(piece) if character.isalpha() and character not in _VOWELS]
    for places in (vowels, consonants):
        for place, source in zip(places, random.sample(places, len(places)), strict=True):
            characters[place] = piece[source]
    return "".join(characters)


def _examples(job: Job[Fitting]) -> Iterator[tuple[str, str]]:
    """Each text that is not empty, after its language."""
    for number, language in enumerate(job.settings.languages):
        for path in job.paths(f"text.{number}"):
            yield from ((language, text) for text in read_column(path, "text").to_pylist() if text)
    for text_path, records_path in zip(job.paths("text"), job.paths("records"), strict=True):
        records = read_table(records_path, ["file", "record", "metadata"])
        records = records.append_column("text", read_column(text_path, "text"))
        for record in records.filter(has_text(records["text"])).to_pylist():
            yield _label(record, job.settings.label_field or ""), record["text"]


def _label(record: Mapping[str, str], field: str) -> str:
    label = json.loads(record["metadata"] or "{}")
    for key in [field] if field in label else field.split("."):
        label = label.get(key) if isinstance(label, dict) else None
    if not isinstance(label, str) or not label.strip():
        raise InputError(
            f"language.fit: {record['file']}:{record['record']} names no language in the field {field!r}. "
            "`language.fit.label_field` says which field holds it."
        )
    return normalise(label)
