"""The `fit_contamination` and `contamination` stages."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage, Language
from corpusmill.contract.rules import Bounds, Cut, Rule
from corpusmill.contract.settings import FileSet, Name, OneOrMore, Section
from corpusmill.contract.stage import Files, Inputs, Output, Stage, Step

COVERAGE = "contamination"
EXHAUSTIVE = "exhaustive"
"""Stands where a language would, for the model that compares every passage with every item."""
ANCHOR_UNITS = 4
"""No gram is shorter."""

_WORK = "corpusmill.contamination"
_ITEMS, _INDEX = Output("fit_contamination.items", "items"), Output("fit_contamination", "index")
_DEFAULT_MODELS = {"en": "sentence-transformers/all-MiniLM-L6-v2", "zh": "BAAI/bge-small-zh-v1.5"}
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_CALIBRATED_COSINES = {_DEFAULT_MODELS["en"]: 0.73, _MULTILINGUAL: 0.85}
_STARTING_COSINE = 0.85

Threshold = Annotated[float, Field(gt=0, le=1)]
GramSize = Annotated[int, Field(ge=ANCHOR_UNITS, le=100)]


class Benchmark(FileSet):
    name: Name
    """What the ledger and the reports call it."""
    fields: OneOrMore[str] | None = None
    """The fields that make up an item, the question first. A copy of the question alone is a leak too."""
    language: Language | None = None
    """Chooses the embedding model. By default, an item in Chinese characters is zh and any other is en."""

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.fields and self.text_field != ("text",):
            raise ValueError("give `fields` or `text_field`, not both")
        return self

    def reading(self, fields: tuple[str, ...]) -> FileSet:
        # As one item, a list of questions would pass for clean however many of them had leaked.
        is_list = re.fullmatch(r"[^*?]*\.(txt|text)(\.\w+)?", self.path, re.IGNORECASE)
        return self.model_copy(update={"text_field": fields, "format": self.format or ("lines" if is_list else None)})


class Semantic(Section):
    models: ByLanguage[str] = Field(default_factory=dict)
    """A sentence-transformers model for the items of each language: its name on the hub, or a folder."""
    cosine_threshold: Threshold | dict[str, Threshold] | None = None
    """A passage this near an item is a rewording: one number, or one for each language and for `exhaustive`."""
    exhaustive: bool = False
    """Also compare every passage with every item, which finds translations. It is for small corpora."""
    exhaustive_model: str = _MULTILINGUAL
    """A model that knows the languages of both the items and the corpus."""

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        for key in self.cosine_threshold if isinstance(self.cosine_threshold, Mapping) else ():
            if key not in (*self.all_models, EXHAUSTIVE):
                raise ValueError(f"cosine_threshold: there is no model for {key!r}")
        return self

    @property
    def all_models(self) -> dict[str, str]:
        return _DEFAULT_MODELS | self.models | ({EXHAUSTIVE: self.exhaustive_model} if self.exhaustive else {})

    @property
    def thresholds(self) -> dict[str, float]:
        given = self.cosine_threshold or {}
        chosen = given if isinstance(given, Mapping) else dict.fromkeys(self.all_models, given)
        return {
            key: chosen.get(key) or _CALIBRATED_COSINES.get(model, _STARTING_COSINE)
            for key, model in self.all_models.items()
        }


def _switch(given: object) -> object:
    return ({} if given else None) if isinstance(given, bool) else given


class ContaminationSettings(Section):
    benchmarks: OneOrMore[Benchmark]
    """The test items to look for."""
    action: Literal["drop", "cut", "report"] = "drop"
    """Drop each document that holds an item, cut the item out of it, or change nothing."""
    ngram_words: GramSize = 8
    """The length of an n-gram."""
    ngram_characters: GramSize = 13
    """The same, for an item written without spaces."""
    coverage_threshold: Threshold = 0.6
    """A document that has this share of an item's n-grams holds a copy of it."""
    grey_zone_from: Threshold = 0.15
    """An item with a smaller share of its n-grams in the corpus is clean, unless a rewording is found."""
    stock_items: int = Field(5, ge=2)
    """An n-gram that this many items share is a stock phrase, and does not count."""
    background: OneOrMore[FileSet] | None = None
    """Text known to be free of the benchmarks, such as books or statutes that items quote."""
    stock_occurrences: int = Field(3, ge=1)
    """An n-gram that occurs this often in the background does not count either."""
    semantic: Annotated[Semantic | None, BeforeValidator(_switch)] = None
    """Look for rewordings too: `true`, or settings. It needs the extra `corpusmill[semantic]`."""

    @model_validator(mode="after")
    def _check_across_keys(self) -> Self:
        names = [benchmark.name for benchmark in self.benchmarks]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"benchmarks: more than one is named {repeated[0]!r}")
        if self.coverage_threshold < self.grey_zone_from:
            raise ValueError(f"`coverage_threshold` is below `grey_zone_from`, which is {self.grey_zone_from:g}")
        for language in filter(None, (benchmark.language for benchmark in self.benchmarks)):
            if self.semantic and language not in self.semantic.all_models:
                raise ValueError(f"semantic.models: there is no model for {language}, which a benchmark is in")
        return self

    @property
    def thresholds(self) -> "Thresholds":
        cosines = self.semantic.thresholds if self.semantic else {}
        return Thresholds(self.coverage_threshold, self.grey_zone_from, cosines)


@dataclass(frozen=True)
class Thresholds:
    coverage: float
    grey_zone_from: float
    cosines: dict[str, float]
    """By the model's language."""

    @property
    def by_column(self) -> dict[str, float]:
        return {COVERAGE: self.coverage} | {cosine_column(key): limit for key, limit in self.cosines.items()}


@dataclass(frozen=True)
class Indexing:
    ngram_words: int
    ngram_characters: int
    stock_items: int
    stock_occurrences: int


@dataclass(frozen=True)
class Searching:
    languages: tuple[str, ...] | None
    grey_zone_from: float
    models: tuple[str, ...]
    """The languages that have one."""


def cosine_column(language: str) -> str:
    """Each model has its own column, because cosines of two models cannot be compared."""
    return f"{COVERAGE}_cosine_{language}"


def item_column(score_column: str) -> str:
    """The column that names the item behind a score."""
    return f"{score_column}_item"


def model_setting(key: str) -> str:
    return f"contamination.semantic.{'exhaustive_model' if key == EXHAUSTIVE else f'models.{key}'}"


def declare(settings: ContaminationSettings, corpus: Corpus, graph: Graph) -> Corpus:
    graph.add(Stage("fit_contamination", "Indexes the benchmarks' items.", _index_steps(settings, graph)))
    shard = {"text": corpus.text, "language": corpus.language if corpus.languages else None}
    index = {"items": _ITEMS, "index": _INDEX}
    copies = Step("contamination", f"{_WORK}.copies:find_copies", 1, corpus.languages, shard, index)
    scorers = {COVERAGE: copies}
    if settings.semantic:
        scorers |= _semantic_scorers(settings.semantic, settings.grey_zone_from, copies, corpus, graph)
    steps = list({step.name: step for step in scorers.values()}.values())
    found: Inputs = {"matches": [step.output("matches") for step in steps], "grams": copies.output("grams")}
    inputs = {**index, **found, "records": corpus.records}
    report = Step("contamination.report", f"{_WORK}.report:report", 2, settings.thresholds, shared=inputs)
    graph.add(Stage("contamination", "Looks for copies and rewordings of the benchmarks' items.", [*steps, report]))
    rules = [_rule(settings, column, step) for column, step in scorers.items()]
    scores = [step.output("scores") for step in steps]
    return replace(corpus, scores=(*corpus.scores, *scores), rules=(*corpus.rules, *rules))


def declare_measurement(settings: ContaminationSettings, corpus: Corpus, graph: Graph) -> Corpus:
    """What is left for `gate_corpus`, once every stage that drops or cuts has had its turn."""
    scores = [output for output in corpus.scores if output.step.partition(".")[0] == COVERAGE]
    inputs: Inputs = {"scores": scores, "verdicts": corpus.verdicts}
    recheck = {**corpus.current_text, "index": _INDEX} if settings.action == "cut" else {}
    work = f"{_WORK}.remaining:measure"
    step = Step("contamination.remaining", work, 1, settings.thresholds, shared={**inputs, **recheck})
    graph.extend(list(graph.stages)[-1], step)
    measured = (Output("contamination.report", "measurements"), step.output("measurements"))
    return replace(corpus, measurements=(*corpus.measurements, *measured))


def _index_steps(settings: ContaminationSettings, graph: Graph) -> list[Step]:
    steps: list[Step] = []
    tables: dict[str, Output] = {}
    for benchmark in settings.benchmarks:
        name, fields = benchmark.name, benchmark.fields or benchmark.text_field
        parts = {"question": fields[:1]} | ({"text": fields} if len(fields) > 1 else {})
        for part, its_fields in parts.items():
            files = [benchmark.reading(its_fields)]
            read = graph.read_examples(f"fit_contamination.{part}.{name}", f"contamination.benchmarks.{name}", files)
            steps += read.steps
            tables |= {f"{name}.{part}": read.text, f"{name}.records": read.records}
    languages = [(benchmark.name, benchmark.language) for benchmark in settings.benchmarks]
    steps.append(Step("fit_contamination.items", f"{_WORK}.items:gather_items", 1, languages, shared=tables))
    inputs = {"items": _ITEMS}
    if settings.background:
        read = graph.read_examples("fit_contamination.background", "contamination.background", settings.background)
        steps += read.steps
        inputs["background"] = read.text
    sizes = Indexing(settings.ngram_words, settings.ngram_characters, settings.stock_items, settings.stock_occurrences)
    return [*steps, Step("fit_contamination", f"{_WORK}.indexing:build_index", 3, sizes, shared=inputs)]


def _semantic_scorers(
    semantic: Semantic, grey_zone_from: float, copies: Step, corpus: Corpus, graph: Graph
) -> dict[str, Step]:
    """The step behind each cosine column. What those steps need is added to `fit_contamination`."""

    def fit(table: str, work: str, inputs: Inputs, settings: object = None) -> Output:
        graph.extend(
            "fit_contamination", Step(f"fit_contamination.{table}", f"{_WORK}.{work}", 1, settings, {}, inputs)
        )
        return Output(f"fit_contamination.{table}", table)

    models = semantic.all_models
    local = {key for key, name in models.items() if (graph.base / Path(name).expanduser()).is_dir()}
    on_hub = {key: name for key, name in models.items() if key not in local}
    probes = fit("probes", "probes:build_probes", {"items": _ITEMS, "own_words": replace(_INDEX, table="own_words")})
    shared: Inputs = {
        "items": _ITEMS,
        "probes": probes,
        "words": replace(probes, table="words"),
        "models": fit("models", "embedding:pin_models", {"probes": probes}, on_hub),
        **{f"model.{key}": Files(models[key], model_setting(key)) for key in sorted(local)},
    }
    searching = Searching(corpus.languages, grey_zone_from, tuple(sorted(models.keys() - {EXHAUSTIVE})))
    shard = {**copies.per_shard, "copies": copies.output("spans")}
    reworded = Step("contamination.semantic", f"{_WORK}.rewordings:find_rewordings", 2, searching, shard, shared)
    scorers = {cosine_column(language): reworded for language in searching.models}
    if semantic.exhaustive:
        shared = {**shared, "vectors": fit("vectors", "exhaustive:embed_probes", shared)}
        scorers[cosine_column(EXHAUSTIVE)] = Step(
            "contamination.exhaustive", f"{_WORK}.exhaustive:compare_all", 1, corpus.languages, copies.per_shard, shared
        )
    return scorers


def _rule(settings: ContaminationSettings, column: str, scorer: Step) -> Rule | Cut:
    reason = "contamination_ngram" if column == COVERAGE else "contamination_semantic"
    # A rule keeps a score that equals its limit, and a score that equals a threshold is a leak.
    limit = math.nextafter(settings.thresholds.by_column[column], 0)
    if settings.action == "cut":
        return Cut(spans=scorer.output("spans"), reason=reason, column=column, max=limit)
    # With `report` the rule drops nothing, but still tells `calibrate` which end of the scale is bad.
    return Bounds(
        column=column, reason=reason, max=limit if settings.action == "drop" else 1, detail=item_column(column)
    )
