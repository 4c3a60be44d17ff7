"""The stage graph of a recipe. It is declared here once, for both drivers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpusmill.cleaning import stage as cleaning
from corpusmill.contamination import stage as contamination
from corpusmill.contract.graph import Corpus, Examples, Graph
from corpusmill.contract.settings import FileSet
from corpusmill.contract.stage import Output
from corpusmill.dedup.exact import stage as exact_dedup
from corpusmill.dedup.near import stage as near_dedup
from corpusmill.dedup.spans import stage as span_dedup
from corpusmill.errors import InputError
from corpusmill.filters.custom import stage as custom
from corpusmill.filters.dsir import stage as dsir
from corpusmill.filters.heuristics import stage as heuristics
from corpusmill.filters.language import stage as language
from corpusmill.filters.perplexity import stage as perplexity
from corpusmill.filters.quality import stage as quality
from corpusmill.filters.sample import stage as sample
from corpusmill.filters.select import stage as select
from corpusmill.filters.toxicity import stage as toxicity
from corpusmill.gates import stage as gates
from corpusmill.gates.drift import stage as drift
from corpusmill.recipe import Recipe
from corpusmill.release import stage as release
from corpusmill.sources import stage as sources
from corpusmill.tokens import stage as tokens
from corpusmill.training import stage as training

CURATION: dict[str, Callable[[Any, Corpus, Graph], Corpus]] = {
    "clean": cleaning.declare,
    "language": language.declare,
    "heuristics": heuristics.declare,
    "perplexity": perplexity.declare,
    "quality": quality.declare,
    "toxicity": toxicity.declare,
    "dsir": dsir.declare,
    "custom": custom.declare,
    "contamination": contamination.declare,
    "select": select.declare,
    "exact_dedup": exact_dedup.declare,
    "near_dedup": near_dedup.declare,
    "span_dedup": span_dedup.declare,
}


@dataclass(frozen=True)
class Pipeline:
    graph: Graph
    corpus_after: dict[str, Corpus]
    """The corpus as each stage from `ingest` on leaves it."""

    @property
    def deciding_stages(self) -> list[str]:
        """Those that can drop a document, in order."""
        first_with = {corpus.verdicts: stage for stage, corpus in reversed(self.corpus_after.items())}
        return list(reversed(first_with.values()))


def build_pipeline(recipe: Recipe, base: Path, from_release: str | None = None) -> Pipeline:
    def read_examples(name: str, setting: str, files: Sequence[FileSet]) -> Examples:
        examples = sources.read_examples(name, setting, files)
        if recipe.clean:
            examples = cleaning.clean_examples(name, recipe.clean, examples)
        return replace(examples, steps=[replace(step, counted=False) for step in examples.steps])

    graph = Graph(recipe.name, base, read_examples)
    if from_release:
        if not recipe.tokenize:
            raise InputError(f"{recipe.name} has nothing to do with a release: add `tokenize` and `train` to it.")
        _declare_training(recipe, release.declare_pinned(from_release, graph), graph)
        return Pipeline(graph, {})

    corpus, file_counts = sources.declare(recipe.sources, recipe.ingest, graph)
    if recipe.sample < 1:
        corpus = sample.declare(recipe.sample, corpus, graph)
    corpus_after = {"ingest": corpus}
    gates.declare_input_gate(recipe.gates, file_counts, graph)
    for section, declare in CURATION.items():
        if (settings := getattr(recipe, section)) is not None:
            corpus = corpus_after[section] = declare(settings, corpus, graph)
    if recipe.contamination:
        corpus = contamination.declare_measurement(recipe.contamination, corpus, graph)
    gates.declare_corpus_gate(recipe.gates, corpus, graph)
    drift.declare(corpus, graph)
    _declare_training(recipe, release.declare(corpus, graph), graph)
    return Pipeline(graph, corpus_after)


def _declare_training(recipe: Recipe, documents: Output, graph: Graph) -> None:
    if recipe.tokenize:
        packed = tokens.declare(recipe.tokenize, documents, graph)
        gates.declare_product_gate(recipe.gates, "tokens", packed, graph)
        if recipe.train:
            model = training.declare(recipe.train, packed.files, graph)
            gates.declare_product_gate(recipe.gates, "model", model, graph)
