"""The settings of one classifier, and the steps that fit it and score with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import Language
from corpusmill.contract.rules import Selection
from corpusmill.contract.settings import FileSet, OneOrMore, Section
from corpusmill.contract.stage import ModelFile, Output, Stage, Step
from corpusmill.errors import InputError

_WORK = "corpusmill.filters.classifier"

Preparation = Literal["raw", "characters", "words", "units"]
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
    """The text that `model` was trained on: `raw`, Chinese split into `characters` or jieba's `words`, or `units`."""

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

    @property
    def step(self) -> str:
        return f"{self.section}.{self.name}" if self.name else self.section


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


@dataclass(frozen=True)
class Adopting(Scoring):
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

    def score(self, place: Place, settings: ClassifierSettings, revision: int) -> tuple[Step, Scoring] | None:
        """Adds the steps that make a classifier's model and score with it, unless it skips every kept language."""
        declared = settings.languages if self.corpus.languages else None
        if (languages := settings.scored_languages(place.setting, self.corpus.languages, declared)) == ():
            return None
        scoring = Scoring(place, languages)
        model = self._fit(place, settings.fit, languages) if settings.fit else self._adopt(place, settings, languages)
        step = Step(
            place.step,
            f"corpusmill.filters.{self.section}.score:score",
            revision,
            scoring,
            per_shard={"text": self.corpus.text, "language": self.corpus.language if self.corpus.languages else None},
            shared={"model": model},
        )
        self.score_steps.append(step)
        if languages is None:
            check, counts = f"{_WORK}.coverage:check_coverage", step.output("coverage")
            name = f"{step.name}.script-check"
            self.score_steps.append(Step(name, check, 1, place, shared={"coverage": counts}, counted=False))
        return step, scoring

    def add_stages(self, doc: str) -> None:
        if self.fit_steps:
            fit_doc = f"Fits the {self.section} classifiers, and tests them on examples that they did not see."
            self.graph.add(Stage(f"fit_{self.section}", fit_doc, self.fit_steps))
        if self.score_steps:
            self.graph.add(Stage(self.section, doc, self.score_steps))

    def _adopt(self, place: Place, settings: ClassifierSettings, languages: tuple[str, ...] | None) -> Output:
        if not settings.model:
            raise InputError(f"{place.setting}: give a fastText classifier as `model`, or examples under `fit`.")
        adopting = Adopting(place, languages, settings.label, settings.languages, settings.preparation)
        file = {"model": ModelFile(settings.model, f"{place.setting}.model")}
        step = Step(f"{place.step}.ready-model", f"{_WORK}.ready:adopt", 1, adopting, shared=file, counted=False)
        self.score_steps.append(step)
        return step.output("model")

    def _fit(self, place: Place, fit: Fit, languages: tuple[str, ...] | None) -> Output:
        name = f"fit_{place.step}"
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
