"""Perplexity on text that fitting did not see: agreement with lmplz, and real paragraphs against shuffled copies."""

import random
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.data import read_set
from benchmarks.harness import print_table, sample
from benchmarks.perplexity import fit
from benchmarks.perplexity_oracle import run_lmplz, write_prepared
from corpusmill.filters.perplexity.model import load_model
from corpusmill.filters.perplexity.score import score_texts
from corpusmill.filters.perplexity.stage import PerplexitySettings
from corpusmill.store.blob import Blob

WEB = {"en": "web_main_content", "zh": "web_hplt"}
SETTINGS = [(5, [0, 0, 1]), (5, [0]), (3, [0]), (6, [0, 1, 1, 2])]
MIN_WORDS = PerplexitySettings.model_fields["min_words"].default


def perplexities(model, texts):
    loaded = load_model(Blob.of(model), None, "units", "benchmark")
    return score_texts(loaded, pa.array(texts), min_words=MIN_WORDS).perplexities


def unseen_texts(language):
    """Every tenth article is kept out of fitting."""
    web = [record["text"] for record in read_set(WEB[language]) if record.get("lang", language) == language]
    return {"Wikipedia": [record["text"] for record in read_set(f"{language}wiki")[::10]], "web": web[::2]}


def reference(language, limit_mb=None):
    return [record for i, record in enumerate(sample(f"{language}wiki", limit_mb)) if i % 10]


def agreement(folder, language):
    records, texts = reference(language, 3), [text for part in unseen_texts(language).values() for text in part[::3]]
    prepared = write_prepared(folder / "prepared.txt", [record["text"] for record in records])
    for order, prune in SETTINGS:
        *_, model = fit(folder, language, records, order=order, prune=prune)
        errors = np.abs(perplexities(model, texts) / perplexities(run_lmplz(prepared, order, prune), texts) - 1)
        yield [language, order, prune, len(texts), f"{errors.max():.4%}"]


def shuffling(folder, language):
    *_, model = fit(folder, language, reference(language))
    space, shuffler = " " if language == "en" else "", random.Random(0)
    for name, texts in unseen_texts(language).items():
        lines = (line.split() if space else list(line) for text in texts for line in text.splitlines())
        paragraphs = [words for words in lines if len(words) >= 30]
        real = perplexities(model, [space.join(words) for words in paragraphs])
        shuffled = perplexities(model, [space.join(shuffler.sample(words, len(words))) for words in paragraphs])
        yield [language, name, len(real), f"{np.mean(real < shuffled):.2%}", np.median(real), np.median(shuffled)]


def rows(measure):
    for language in WEB:
        with tempfile.TemporaryDirectory() as name:
            yield from measure(Path(name), language)


if __name__ == "__main__":
    header = ["language", "order", "prune", "documents", "largest difference"]
    print_table("Perplexity beside lmplz's, fitted to 3 MB of Wikipedia", header, rows(agreement))
    header = ["language", "paragraphs from", "pairs", "real one wins", "median, real", "median, shuffled"]
    print_table("Paragraphs of 30 words or characters and up, against shuffled copies", header, rows(shuffling))
