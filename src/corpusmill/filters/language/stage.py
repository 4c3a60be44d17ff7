"""The `language` and `fit_language` stages."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage, Language, normalise
from corpusmill.contract.rules import Bounds, OneOf, Rule, by_language
from corpusmill.contract.settings import FileSet, OneOrMore, Section, Share
from corpusmill.contract.stage import Input, ModelFile, Output, Stage, Step

_WORK = "corpusmill.filters.language"
LID_176 = ModelFile(
    "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz",
    "language.model",
    sha256="8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83",
)


class LanguageFit(Section):
    """The text to fit a model on. `{en: files, zh: files}` is short for `{languages: {en: files, zh: files}}`."""

    languages: dict[str, OneOrMore[FileSet]] = Field(default_factory=dict)
    """Files of text for each language."""
    files: OneOrMore[FileSet] | None = None
    """Files whose records name their own language."""
    label_field: str = "language"
    """The field of `files` that holds the language; `a.b` reaches inside `a`."""

    @model_validator(mode="wrap")
    @classmethod
    def _expand_short_forms(cls, given: Any, handler: Any) -> Any:
        if isinstance(given, str | list):
            given = {"files": given}
        elif isinstance(given, dict) and given.keys().isdisjoint(cls.model_fields):
            given = {"languages": given}
        return handler(given)

    @model_validator(mode="after")
    def _check_enough(self) -> "LanguageFit":
        if self.files is None and len({normalise(language) for language in self.languages}) < 2:
            raise ValueError("give text in two languages or more, as {en: files, zh: files}, or labelled `files`")
        return self


class LanguageSettings(Section):
    model: str | None = Field(None, min_length=1)
    """A fastText model, by path, URL or hub name. By default the official lid.176.ftz, downloaded once."""
    fit: LanguageFit | None = None
    """Fit a model on this text instead."""
    keep: OneOrMore[Language] | None = None
    """The languages to keep. By default, all of them."""
    min_score: Share | ByLanguage[Share] = 0.65
    """Drop a document whose language has a lower probability. The default is FineWeb's."""
    count_as: dict[Language, Language] = Field({"yue": "zh", "wuu": "zh"})
    """Labels to merge. lid.176 gives part of ordinary Chinese's probability to Cantonese and Wu."""
    drop_short: bool = False
    """Drop the documents flagged as too short for a reliable label."""
    drop_mixed: bool = False
    """Drop the documents flagged as holding a second language."""

    @model_validator(mode="after")
    def _check_consistent(self) -> "LanguageSettings":
        if self.model and self.fit:
            raise ValueError("give `model` or `fit`, not both")
        for language in self.keep or ():
            if (merged := self.count_as.get(language, language)) != language:
                raise ValueError(f"`keep` has {language}, which counts as {merged}. Part them with `count_as: {{}}`.")
        return self


@dataclass(frozen=True)
class Labelling:
    count_as: dict[str, str]


@dataclass(frozen=True)
class Expected(Labelling):
    keep: tuple[str, ...]


@dataclass(frozen=True)
class Fitting:
    languages: tuple[str, ...]
    """The language of the inputs `text.0`, `text.1` and so on."""
    label_field: str | None


def declare(settings: LanguageSettings, corpus: Corpus, graph: Graph) -> Corpus:
    model: Input = LID_176
    if settings.fit:
        model = _declare_fit(settings.fit, graph)
    elif settings.model:
        model = ModelFile(settings.model, "language.model", "model.bin")
    keep = tuple(dict.fromkeys(settings.keep)) if settings.keep else None
    steps = []
    if keep:
        expected = Expected(settings.count_as, keep)
        steps.append(Step("language.check", f"{_WORK}.score:check_kept", 1, expected, shared={"model": model}))
    labelling = Labelling(settings.count_as)
    score = Step("language", f"{_WORK}.score:score", 2, labelling, {"text": corpus.text}, {"model": model})
    graph.add(Stage("language", "Labels each document's language with fastText.", [*steps, score]))
    scores = score.output("scores")
    return replace(corpus.scored(scores, _rules(settings, keep)), language=scores, languages=keep)


def _rules(settings: LanguageSettings, keep: tuple[str, ...] | None) -> list[Rule]:
    rules: list[Rule] = [OneOf(column="language", reason="language_not_kept", allowed=keep)] if keep else []
    rules += [
        Bounds(column="language_score", reason="language_score", languages=languages, min=limit, detail="language")
        for languages, limit in by_language(settings.min_score, keep, "language.min_score")
    ]
    flags = {"language_short": settings.drop_short, "language_mixed": settings.drop_mixed}
    return rules + [Bounds(column=flag, reason=flag, max=0) for flag, dropped in flags.items() if dropped]


def _declare_fit(fit: LanguageFit, graph: Graph) -> Output:
    steps: list[Step] = []
    inputs: dict[str, Input] = {}
    for number, (language, files) in enumerate(fit.languages.items()):
        examples = graph.read_examples(f"fit_language.{number}", f"language.fit.{language}", files)
        steps += examples.steps
        inputs[f"text.{number}"] = examples.text
    if fit.files:
        examples = graph.read_examples("fit_language.files", "language.fit.files", fit.files)
        steps += examples.steps
        inputs |= {"text": examples.text, "records": examples.records}
    fitting = Fitting(tuple(map(normalise, fit.languages)), fit.label_field if fit.files else None)
    step = Step("fit_language", f"{_WORK}.fit:fit", 1, fitting, shared=inputs)
    graph.add(Stage("fit_language", "Fits a fastText language model on labelled text.", [*steps, step]))
    return step.output("model")
