"""The `fit_dsir` and `dsir` stages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage
from corpusmill.contract.rules import Bounds, Rule, Selection, by_language
from corpusmill.contract.settings import FileSet, OneOrMore
from corpusmill.contract.stage import Inputs, Output, Stage, Step

PLAIN, NORMALIZED = "dsir", "dsir_normalized"
ANY_LANGUAGE = ""
DEFAULT_KEEP_FRACTION = 0.5
_WORK = "corpusmill.filters.dsir"


def _form(given: object) -> Literal["files", "languages"]:
    return "languages" if isinstance(given, Mapping) and given.keys().isdisjoint(FileSet.model_fields) else "files"


Texts = Annotated[
    Annotated[OneOrMore[FileSet], Tag("files")]
    | Annotated[ByLanguage[OneOrMore[FileSet]], Field(min_length=1), Tag("languages")],
    Discriminator(_form),
]


class DsirSettings(Selection):
    """With no threshold, fraction or buckets, it draws half of each language."""

    target: Texts
    """Text that the corpus should resemble: files for each language, or files that the language model sorts."""
    raw: Texts
    """A sample of text like the unfiltered corpus, given in either way."""
    resample: bool = True
    """Draw `keep_fraction` at random in proportion to the weight, as the paper does. False takes the best."""
    min: float | ByLanguage[float] | None = None
    """Drop documents whose log weight is below this."""
    normalize_length: bool = True
    """Choose by the weight per 256 words. The plain weight grows with length, and mostly keeps the shortest texts."""
    hash_buckets: int = Field(10_000, ge=100, le=1_000_000)
    """How many buckets the words and word pairs are hashed into."""


@dataclass(frozen=True)
class Fitting:
    language: str
    hash_buckets: int


@dataclass(frozen=True)
class Reporting:
    column: str
    fractions: tuple[tuple[str, float], ...]
    """Each model's language, and the share of it to describe."""


def declare(settings: DsirSettings, corpus: Corpus, graph: Graph) -> Corpus:
    sides = {"target": settings.target, "raw": settings.raw}
    keyed = [set(texts) for texts in sides.values() if isinstance(texts, Mapping)]
    scored = settings.scored_languages("dsir", corpus.languages, sorted(set.intersection(*keyed)) if keyed else None)
    if scored == ():
        return corpus
    languages = (ANY_LANGUAGE,) if scored is None else scored

    fit_steps: list[Step] = []

    def read(name: str, setting: str, files: tuple[FileSet, ...]) -> Output:
        examples = graph.read_examples(name, setting, files)
        fit_steps.extend(examples.steps)
        return examples.text

    mixed: dict[str, Output] = {}
    for side, texts in sides.items():
        if not isinstance(texts, Mapping):
            mixed[side] = read(f"fit_dsir.{side}", f"dsir.{side}", texts)
            if scored is not None:
                # Another language's words share the buckets, and would distort every ratio.
                fit_steps.append(graph.identify(f"fit_dsir.{side}.language", mixed[side], corpus))
                mixed[f"{side}.language"] = fit_steps[-1].output("scores")
    models = []
    for language in languages:
        name, inputs = f"fit_dsir.{language or 'model'}", dict(mixed)
        for side, texts in sides.items():
            if isinstance(texts, Mapping):
                inputs[side] = read(f"{name}.{side}", f"dsir.{side}.{language}", texts[language])
        fit_steps.append(Step(name, f"{_WORK}.fit:fit", 2, Fitting(language, settings.hash_buckets), shared=inputs))
        models.append(Output(name, "model"))
    graph.add(Stage("fit_dsir", "Counts words and word pairs in the target text and in the raw text.", fit_steps))

    shard = {"text": corpus.text, "language": corpus.language if scored else None}
    score = Step("dsir", f"{_WORK}.score:score", 2, languages, per_shard=shard, shared={"models": models})
    settings, column = _with_defaults(settings), NORMALIZED if settings.normalize_length else PLAIN
    rules = _rules(settings, scored, column)
    kept = settings.keep_fraction
    fractions = (kept[language] if isinstance(kept, Mapping) else kept for language in languages)
    described = tuple(zip(languages, (fraction or DEFAULT_KEEP_FRACTION for fraction in fractions), strict=True))
    tables: Inputs = {"samples": score.output("sample"), "models": models}
    report = Step("dsir.report", f"{_WORK}.report:report", 2, Reporting(column, described), shared=tables)
    graph.add(
        Stage("dsir", "Weighs how much more like the target than the raw text each document is.", [score, report])
    )
    return corpus.scored(score.output("scores"), rules)


def _with_defaults(settings: DsirSettings) -> DsirSettings:
    if settings.keep_fraction is not None:
        return settings
    if settings.min is None and settings.buckets is None:
        return settings.model_copy(update={"keep_fraction": DEFAULT_KEEP_FRACTION})
    return settings.model_copy(update={"resample": False})


def _rules(settings: DsirSettings, languages: tuple[str, ...] | None, column: str) -> list[Rule]:
    bounds = [
        Bounds(column=column, reason="dsir_min", languages=group, min=limit)
        for group, limit in by_language(settings.min, languages, "dsir.min")
    ]
    ranks = settings.rank_rules("dsir", languages, "high", logarithmic=True)
    return [*bounds, *(replace(rule, column=column) for rule in ranks)]
