"""The `fit_perplexity` and `perplexity` stages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage
from corpusmill.contract.rules import Bounds, Cut, Rule, Selection, by_language
from corpusmill.contract.settings import FileSet, OneOrMore, Section
from corpusmill.contract.stage import Input, ModelFile, Stage, Step

Preparation = Literal["units", "ccnet", "edugp", "none"]
Perplexity = Annotated[float, Field(ge=1)]

DEFAULT_KEEP_FRACTION = 0.67
_WORK = "corpusmill.filters.perplexity"
_PUBLIC_NAME = re.compile(r"\.arpa(\.bin)?$")


class NgramModel(Section):
    """A ready model, and how its text was prepared. A bare string stands for `{path: ...}`."""

    path: str = Field(min_length=1)
    """An ARPA or binary KenLM file, by path, URL or `owner/repository/file` on the Hugging Face hub."""
    preparation: Preparation = "units"
    """`units` as corpusmill fits; `ccnet` or `edugp` for those public models; `none` for text as it is written."""
    sentencepiece: str | None = Field(None, min_length=1)
    """Its SentencePiece model. For `ccnet` and `edugp`, `en.arpa.bin` has `en.sp.model` by default."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_pieces(self) -> Self:
        if self.sentencepiece and self.preparation == "units":
            raise ValueError("with `sentencepiece`, set `preparation` to ccnet, edugp or none")
        if self.preparation in ("ccnet", "edugp") and not self.pieces:
            raise ValueError(f"a model prepared as {self.preparation} needs `sentencepiece`")
        return self

    @property
    def pieces(self) -> str | None:
        if not self.sentencepiece and self.preparation in ("ccnet", "edugp") and _PUBLIC_NAME.search(self.path):
            return _PUBLIC_NAME.sub(".sp.model", self.path)
        return self.sentencepiece


class PerplexitySettings(Selection):
    """With no threshold, fraction or buckets, it keeps the best 67% of each language."""

    fit: ByLanguage[OneOrMore[FileSet]] = Field(default_factory=dict)
    """Good text to fit a model to, for each language."""
    model: ByLanguage[NgramModel] = Field(default_factory=dict)
    """A ready model for each language."""
    order: int = Field(5, ge=2, le=6)
    """The longest n-grams of a fitted model."""
    prune: OneOrMore[NonNegativeInt] = (0, 0, 1)
    """For each order from 1, leave out the n-grams seen at most this often. The last figure carries on."""
    min_words: int = Field(30, ge=1)
    """A text with fewer words, or Chinese characters, is scored as if unknown words made up the rest."""
    plain: bool = False
    """Use KenLM's perplexity as it is, as CCNet does. Repetitive and very short texts then rank best."""
    max: Perplexity | ByLanguage[Perplexity] | None = None
    """Drop documents whose perplexity is above this."""
    max_paragraph: Perplexity | ByLanguage[Perplexity] | None = None
    """Cut out the paragraphs whose perplexity is above this."""

    @field_validator("fit", "model", mode="before")
    @classmethod
    def _check_per_language(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or "path" in given:
            raise ValueError("say which language it is for, as in {en: ..., zh: ...}")
        return given

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        if not self.fit and not self.model:
            raise ValueError("it needs `fit: {en: FILES}` or `model: {en: FILE}`, with an entry for each language")
        if both := [language for language in self.fit if language in self.model]:
            raise ValueError(f"{both[0]} has both `fit` and `model`; keep one")
        if self.prune[0] or list(self.prune) != sorted(self.prune):
            raise ValueError("`prune` must start with 0 and never fall, as in [0, 0, 1]")
        return self


@dataclass(frozen=True)
class Fitting:
    language: str
    order: int
    prune: tuple[int, ...]


@dataclass(frozen=True)
class Scoring:
    preparations: dict[str, Preparation]
    """By language."""
    min_words: int
    plain: bool
    paragraphs: bool

    def paragraph_table(self, language: str) -> str:
        return f"paragraphs_{sorted(self.preparations).index(language)}"


def declare(settings: PerplexitySettings, corpus: Corpus, graph: Graph) -> Corpus:
    languages = settings.scored_languages("perplexity", corpus.languages, [*settings.fit, *settings.model])
    if not languages:
        return corpus
    fit_steps: list[Step] = []
    files: dict[str, Input] = {}
    preparations: dict[str, Preparation] = {}
    for language in languages:
        if ready := settings.model.get(language):
            preparations[language] = ready.preparation
            files[f"model.{language}"] = ModelFile(ready.path, f"perplexity.model.{language}")
            if ready.pieces:
                setting = f"perplexity.model.{language}.sentencepiece"
                files[f"sentencepiece.{language}"] = ModelFile(ready.pieces, setting)
        else:
            name, fitting = f"fit_perplexity.{language}", Fitting(language, settings.order, settings.prune)
            reference = graph.read_examples(name, f"perplexity.fit.{language}", settings.fit[language])
            fit = Step(name, f"{_WORK}.fit:fit", 2, fitting, shared={"text": reference.text})
            fit_steps += [*reference.steps, fit]
            preparations[language], files[f"model.{language}"] = "units", fit.output("binary")
    if fit_steps:
        graph.add(Stage("fit_perplexity", "Fits an n-gram model to each language's reference text.", fit_steps))

    scoring = Scoring(preparations, settings.min_words, settings.plain, settings.max_paragraph is not None)
    shard = {**corpus.current_text, "language": corpus.language}
    score = Step("perplexity", f"{_WORK}.score:score", 2, scoring, per_shard=shard, shared=files)
    graph.add(Stage("perplexity", "Measures how surprising each document is to its language's model.", [score]))
    limits = by_language(settings.max_paragraph, languages, "perplexity.max_paragraph")
    cuts = [
        Cut(
            spans=score.output(scoring.paragraph_table(one)),
            reason="perplexity_paragraph",
            column="perplexity",
            max=limit,
        )
        for group, limit in limits
        for one in group or ()
    ]
    return corpus.scored(score.output("scores"), [*_rules(settings, languages), *cuts])


def _rules(settings: PerplexitySettings, languages: tuple[str, ...]) -> list[Rule]:
    if all(given is None for given in (settings.max, settings.max_paragraph, settings.keep_fraction, settings.buckets)):
        settings = settings.model_copy(update={"keep_fraction": DEFAULT_KEEP_FRACTION})
    bounds = [
        Bounds(column="perplexity", reason="perplexity_max", languages=group, max=limit)
        for group, limit in by_language(settings.max, languages, "perplexity.max")
    ]
    return [*bounds, *settings.rank_rules("perplexity", languages, "low")]
