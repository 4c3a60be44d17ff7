"""The fastText library, with its sharp edges covered: loading, batch prediction and repeatable training."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from corpusmill.errors import InputError
from corpusmill.filters.fasttext_layout import model_size
from corpusmill.filters.fasttext_words import Words, reads_whole_words
from corpusmill.store.blob import Blob

Probabilities = NDArray[np.float32]

LABEL_PREFIX = "__label__"
_BATCH = 2048


class Model:
    """A supervised fastText model. Its labels are given without the `__label__` prefix."""

    def __init__(self, native: Any, note: bytes = b"") -> None:
        self.native = native
        self.note = note
        """What follows the model in its file, where fastText does not look."""
        self.labels: tuple[str, ...] = tuple(label.removeprefix(LABEL_PREFIX) for label in native.labels)

    def top(self, texts: pa.Array) -> tuple[list[str | None], Probabilities]:
        """Each text's likeliest label and its probability: None and 0 where the model knows nothing in the text."""
        found = list(self.predict(texts, 1))
        return (
            [labels[0].removeprefix(LABEL_PREFIX) if labels else None for labels, _ in found],
            _probabilities([values[0] if labels else 0 for labels, values in found]),
        )

    def probability(self, texts: pa.Array, label: str) -> Probabilities:
        """Each text's probability of one label."""
        if self._words:
            return _probabilities(self._words.probabilities(texts)[:, self.labels.index(label)])
        wanted = self.native.labels[self.labels.index(label)]
        # A hierarchical softmax leaves out the labels that are very unlikely.
        return _probabilities(
            [values[labels.index(wanted)] if wanted in labels else 0 for labels, values in self.predict(texts, -1)]
        )

    @cached_property
    def _words(self) -> Words | None:
        return Words(self.native) if reads_whole_words(self.native) else None

    def narrow(self) -> None:
        """Multiply the two layers, which have nothing between them, to leave one number for each word and label.

        The probabilities stay the same. With 100 dimensions and 2 labels, the model is 50 times smaller, and faster.
        """
        if not self.native.is_quantized() and self.native.get_dimension() > len(self.labels):
            inputs = np.asarray(self.native.f.getInputMatrix())  # The public method would copy gigabytes.
            # Not a matrix product, which BLAS may round differently on another processor.
            merged = np.einsum("wd,ld->wl", inputs, self.native.get_output_matrix())
            self.native.set_matrices(merged, np.eye(len(self.labels)))

    def save(self, path: Path) -> None:
        self.native.save_model(str(path))
        model_size(path)  # The library does not report a full disk.
        with path.open("ab") as file:
            file.write(self.note)

    def predict(self, texts: pa.Array, count: int, least: float = 0) -> Iterator[tuple[list[str], Probabilities]]:
        """Each text's `count` likeliest labels (-1: all) and their probabilities, but for those under `least`."""
        for start in range(0, len(texts), _BATCH):
            # The public `predict` takes only `str`, which costs a decoding and an encoding of every text.
            lines = _lines(texts.slice(start, _BATCH))
            yield from zip(*self.native.f.multilinePredict(lines, count, least, "replace"), strict=True)


@lru_cache(maxsize=32)
def load(file: Blob, setting: str) -> Model:
    """The model in a file, read once in each process."""
    return read(file, setting)


def read(file: Blob, setting: str) -> Model:
    """`setting` is the recipe key that errors name."""
    try:
        size = model_size(file.path)
        native = fasttext.load_model(str(file.path))
    except ValueError as error:
        raise InputError(f"{setting}: {file.name} is not a whole fastText model (.bin or .ftz): {error}") from error
    if native.f.getArgs().model != fasttext.FastText.model_name.supervised:
        raise InputError(f"{setting}: {file.name} holds word vectors, and a classifier is needed.")
    with file.path.open("rb") as stream:
        stream.seek(size)
        return Model(native, stream.read())


def train(texts: pa.Array, labels: Iterable[str], **options: Any) -> Model:
    """Train on the texts in the order given, so mix the labels first. Options are `fasttext.train_supervised`'s.

    The same input gives the same bytes, which takes one thread. A label must hold no white space.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "examples.txt"
        with path.open("wb") as file:
            for label, line in zip(labels, _lines(texts), strict=True):
                file.write(f"{LABEL_PREFIX}{label} ".encode() + line.replace(LABEL_PREFIX.encode(), b" "))
        return Model(fasttext.train_supervised(str(path), **{"seed": 1, **options, "thread": 1, "verbose": 0}))


def _lines(texts: pa.Array) -> list[bytes]:
    """fastText stops reading a text at a line break, or at the word that it stands in for one."""
    raw = texts.fill_null("").cast(pa.large_binary()).to_pylist()
    return [text.replace(b"\n", b" ").replace(b"</s>", b" ") + b"\n" for text in raw]


def _probabilities(values: ArrayLike) -> Probabilities:
    """fastText adds 1e-5 before it takes logarithms, so it can return 1.00001."""
    return np.clip(np.nan_to_num(np.array(values, np.float32)), 0, 1)
