"""Sentence-transformers models: which exact one each language uses, and its vectors."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusmill.contamination.stage import EXHAUSTIVE, model_setting
from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column
from corpusmill.errors import InputError
from corpusmill.store.blob import Blob

Vectors = NDArray[np.float32]

_CPU_BATCH, _GPU_BATCH = 4, 64  # On a CPU, a larger batch gains less than its padding costs.
_CACHED_VECTORS = 100_000
_DECIMALS = 3  # The other texts in a batch move a cosine by about 1e-7.


def require_extra() -> None:
    if not all(map(find_spec, ("sentence_transformers", "wordfreq"))):
        raise InputError("contamination.semantic needs more packages: pip install 'corpusmill[semantic]'")


def pin_models(job: Job[Mapping[str, str]], out: Path) -> None:
    """Fix the revision of each hub model that some item needs, so that all shards see the same one."""
    from huggingface_hub import hf_hub_download

    needed, pinned = {*read_column(job.path("probes"), "language").to_pylist(), EXHAUSTIVE}, {}
    for key, name in job.settings.items():
        if key in needed:
            with _loading(key, name):
                pinned[key] = [name, Path(hf_hub_download(name, "config.json")).parent.name]
    (out / "models.json").write_text(json.dumps(pinned))
    summary = [f"Embedding model for {key}: {name} at {revision[:8]}." for key, (name, revision) in pinned.items()]
    write_summary(out, *summary)


class Embedder:
    """It remembers vectors, since a leaked item comes back in many shards and a boilerplate line in many pages."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # type: ignore[no-untyped-call]
        self._model = SentenceTransformer(name, revision=revision)
        self._vectors: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each of one or more texts."""
        if len(self._vectors) > _CACHED_VECTORS:
            self._vectors.clear()
        texts = [" ".join(text.split()) for text in texts]
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            batch = _CPU_BATCH if self._model.device.type == "cpu" else _GPU_BATCH
            vectors = self._model.encode(new, batch_size=batch, normalize_embeddings=True, show_progress_bar=False)
            self._vectors.update(zip(new, vectors, strict=True))
        return np.stack([self._vectors[text] for text in texts])


def embedder(job: Job[Any], key: str) -> Embedder:
    if files := job.inputs.get(f"model.{key}"):
        return _from_files(key, tuple(files))
    return _from_hub(key, *json.loads(job.path("models").read_bytes())[key])


def as_scores(cosines: Vectors) -> NDArray[np.float64]:
    return np.asarray(cosines.astype(np.float64).clip(0, 1).round(_DECIMALS))


@cache
def _from_hub(key: str, name: str, revision: str) -> Embedder:
    with _loading(key, name):
        return Embedder(name, revision)


@cache
def _from_files(key: str, files: tuple[Blob, ...]) -> Embedder:
    with tempfile.TemporaryDirectory() as folder, _loading(key, "the folder"):
        for blob in files:
            Path(folder, blob.name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, blob.name).symlink_to(blob.path.absolute())
        return Embedder(folder)


@contextmanager
def _loading(key: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client and the loaders raise errors of many libraries.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{model_setting(key)}: cannot load {name}: {reason}\nName a sentence-transformers model on the Hugging "
            "Face hub, such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, or a folder that holds one."
        ) from error
