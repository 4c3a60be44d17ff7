"""The `fit_toxicity` and `toxicity` stages."""

from typing import Literal

from pydantic import Field

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.rules import Bounds, Cut, Rule
from corpusmill.contract.settings import FileSet, OneOrMore, Share
from corpusmill.contract.stage import Output
from corpusmill.filters.classifier.stage import ClassifierName, ClassifierSettings, Declaration, Fit, Scoring, places


class ToxicityFit(Fit):
    prose: OneOrMore[FileSet] | None = None
    """Ordinary harmless text, such as Wikipedia. A model that has seen only comments takes much of it for toxic."""


class ToxicityClassifier(ClassifierSettings):
    fit: ToxicityFit | None = None
    """Fit a model on examples. The toxic ones are the positives."""
    max_score: Share = 0.5
    """A sentence that scores more is toxic. 1 keeps everything."""
    action: Literal["cut", "drop"] = "cut"
    """Cut each toxic sentence out, or drop each document that has one."""

    def rules(self, scoring: Scoring, spans: Output) -> list[Rule | Cut]:
        column, languages = scoring.place.column, scoring.languages
        threshold = (
            Cut(spans=spans, reason=f"{column}_sentence", column=column, max=self.max_score)
            if self.action == "cut"
            else Bounds(column=column, reason=f"{column}_score", languages=languages, max=self.max_score)
        )
        return [threshold, *self.rank_rules(column, languages, "low")]


class ToxicitySettings(ToxicityClassifier):
    classifiers: dict[ClassifierName, ToxicityClassifier] = Field(default_factory=dict)
    """Further classifiers by name, such as `hate` and `nsfw`. Their scores are `toxicity_<name>`."""


def declare(settings: ToxicitySettings, corpus: Corpus, graph: Graph) -> Corpus:
    declaration = Declaration("toxicity", corpus, graph, fit_revision=3)
    for place in places("toxicity", settings, settings.classifiers):
        classifier = settings.classifiers[place.name] if place.name else settings
        if declared := declaration.score(place, classifier, revision=2):
            step, scoring = declared
            corpus = corpus.scored(step.output("scores"), classifier.rules(scoring, step.output("spans")))
    declaration.add_stages("Scores how toxic each sentence is. A document's score is its worst sentence's.")
    return corpus
