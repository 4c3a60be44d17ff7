"""The settings of one classifier, and the steps that fit it and score with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import Language
from corpusmill.contract.rules import Selection
from corpusmill.contract.settings import FileSet, OneOrMore, Section
from corpusmill.contract.stage import Input, ModelFile, Output, Stage, Step
from corpusmill.errors import InputError

Preparation = Literal["raw", "characters", "units"]
ClassifierName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]


class Labelling(Section):
    """How to tell a record's class from its fields."""

    label_field: OneOrMore[str] = ("label",)
    """The field that holds a label or grade. With several, a record is positive if any of them says so."""
    positive_from: float | None = None
    """The lowest grade that counts as positive. For numbers up to 1 it defaults to 0.5."""
    positive_labels: OneOrMore[str] | None = None
    """The labels that count as positive, where they are words other than true and false or yes and no."""


class Fit(Labelling):
    positive: OneOrMore[FileSet] | None = None
    """Examples of what should score high."""
    negative: OneOrMore[FileSet] | None = None
    """Examples of what should score low."""
    labelled: OneOrMore[FileSet] | None = None
    """Examples of both, told apart by `label_field`."""

    @model_validator(mode="after")
    def _check_both_classes(self) -> Self:
        if not self.labelled and not {"positive"} < set(self.file_sets()):
            raise ValueError("give `positive` and `negative` files, or `labelled` ones")
        if not self.labelled and (unused := sorted(self.model_fields_set & set(Labelling.model_fields))):
            raise ValueError(f"`{unused[0]}` applies to `labelled` files, and there are none")
        return self

    def file_sets(self) -> dict[str, Sequence[FileSet]]:
        return {key: files for key, files in self if key not in Labelling.model_fields and files}


class ClassifierSettings(Selection):
    fit: Fit | None = None
    """Fit a model on examples."""
    model: str | None = Field(None, min_length=1)
    """A fastText classifier: a path, a URL, or `owner/repository/file` on the Hugging Face hub."""
    label: str | None = None
    """The label of `model` whose probability is the score. Usual names such as `hq` and `toxic` are found."""
    languages: OneOrMore[Language] | None = None
    """The languages that `model` was trained on. By default its vocabulary tells Chinese from the rest."""
    preparation: Preparation | None = None
    """The text that `model` was trained on: `raw`, with Chinese split into `characters`, or lower-cased `units`."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.fit and self.model:
            raise ValueError("give `fit` or `model`, not both")
        for key in ("label", "languages", "preparation"):
            if self.fit and getattr(self, key):
                raise ValueError(f"`{key}` describes a `model`; a fitted one records its own")
        return self


@dataclass(frozen=True)
class Place:
    """Where a classifier stands in the recipe: at the top of its section, or by name under `classifiers`."""

    section: str
    name: str | None = None

    @property
    def setting(self) -> str:
        return f"{self.section}.classifiers.{self.name}" if self.name else self.section

    @property
    def column(self) -> str:
        return f"{self.section}_{self.name}" if self.name else self.section


@dataclass(frozen=True)
class Fitting:
    place: Place
    languages: tuple[str, ...] | None
    labelling: Labelling | None


@dataclass(frozen=True)
class Scoring:
    place: Place
    languages: tuple[str, ...] | None
    """Those to score; None is all."""
    label: str | None
    model_languages: tuple[str, ...] | None
    preparation: Preparation | None


def places(section: str, top: ClassifierSettings, named: Mapping[str, ClassifierSettings]) -> list[Place]:
    """A section's classifiers."""
    found = [Place(section, name) for name in named]
    if top.fit or top.model or not named:
        found.insert(0, Place(section))
    elif stray := sorted(top.model_fields_set - {"classifiers"}):
        raise InputError(f"{section}.{stray[0]} applies to no model. Move it under `{section}.classifiers.<name>`.")
    return found


@dataclass
class Declaration:
    """Gathers the steps of a section's classifiers into the stages `fit_<section>` and `<section>`."""

    section: str
    corpus: Corpus
    graph: Graph
    fit_revision: int
    fit_steps: list[Step] = field(default_factory=list)
    score_steps: list[Step] = field(default_factory=list)

    def model(self, place: Place, settings: ClassifierSettings) -> tuple[Input, Scoring]:
        """A classifier's file, and what its scoring step needs to know."""
        declared = settings.languages if self.corpus.languages else None
        languages = settings.scored_languages(place.setting, self.corpus.languages, declared)
        scoring = Scoring(place, languages, settings.label, settings.languages, settings.preparation)
        if settings.fit:
            return self._fit(place, settings.fit, languages), scoring
        if settings.model:
            return ModelFile(settings.model, f"{place.setting}.model"), scoring
        raise InputError(f"{place.setting}: give a fastText classifier as `model`, or examples under `fit`.")

    def score(self, scoring: Scoring, model: Input, revision: int) -> Step:
        place, language = scoring.place, self.corpus.language if self.corpus.languages else None
        step = Step(
            f"{self.section}.{place.name}" if place.name else self.section,
            f"corpusmill.filters.{self.section}.score:score",
            revision,
            scoring,
            per_shard={"text": self.corpus.text, "language": language},
            shared={"model": model},
        )
        self.score_steps.append(step)
        if scoring.languages is None:
            check, counts = "corpusmill.filters.classifier.coverage:check_coverage", step.output("coverage")
            name = f"{step.name}.script-check"
            self.score_steps.append(Step(name, check, 1, place, shared={"coverage": counts}, counted=False))
        return step

    def add_stages(self, doc: str) -> None:
        if self.fit_steps:
            fit_doc = f"Fits the {self.section} classifiers, and tests them on examples that they did not see."
            self.graph.add(Stage(f"fit_{self.section}", fit_doc, self.fit_steps))
        self.graph.add(Stage(self.section, doc, self.score_steps))

    def _fit(self, place: Place, fit: Fit, languages: tuple[str, ...] | None) -> Output:
        name = f"fit_{self.section}.{place.name}" if place.name else f"fit_{self.section}"
        inputs: dict[str, Output] = {}
        for kind, files in fit.file_sets().items():
            examples = self.graph.read_examples(f"{name}.{kind}", f"{place.setting}.fit.{kind}", files)
            self.fit_steps += examples.steps
            inputs[f"{kind}.text"] = examples.text
            if kind == "labelled":
                inputs[f"{kind}.records"] = examples.records
            if languages is not None:
                self.fit_steps.append(self.graph.identify(f"{name}.{kind}.language", examples.text, self.corpus))
                inputs[f"{kind}.language"] = self.fit_steps[-1].output("scores")
        labelling = Labelling.model_construct(**{key: getattr(fit, key) for key in Labelling.model_fields})
        fitting = Fitting(place, languages, labelling if fit.labelled else None)
        work = f"corpusmill.filters.{self.section}.fit:fit"
        self.fit_steps.append(Step(name, work, self.fit_revision, fitting, shared=inputs))
        return Output(name, "model")
