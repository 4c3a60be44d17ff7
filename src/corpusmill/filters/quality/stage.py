"""The `fit_quality` and `quality` stages."""

from typing import Annotated

from pydantic import Field

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage
from corpusmill.contract.rules import Bounds, Pareto, Rule, by_language
from corpusmill.contract.settings import Share
from corpusmill.filters.classifier.stage import ClassifierName, ClassifierSettings, Declaration, Scoring, places

DEFAULT_MIN_SCORE = 0.5


class QualityClassifier(ClassifierSettings):
    min_score: Share | ByLanguage[Share] | None = None
    """Drop documents that score less. It is 0.5 where no other way to choose is set; 0 keeps everything."""
    pareto_alpha: Annotated[float, Field(gt=0)] | None = None
    """Keep a document with probability (2 - score) ** -alpha. GPT-3 used 9."""

    def rules(self, scoring: Scoring) -> list[Rule]:
        column, languages = scoring.place.column, scoring.languages
        others = self.rank_rules(column, languages, "high")
        if self.pareto_alpha is not None:
            reason = f"{column}_pareto"
            others.append(
                Pareto(column=column, reason=reason, languages=languages, alpha=self.pareto_alpha, seed=self.seed)
            )
        limits = DEFAULT_MIN_SCORE if self.min_score is None and not others else self.min_score
        return [
            Bounds(column=column, reason=f"{column}_score", languages=group, min=limit)
            for group, limit in by_language(limits, languages, f"{scoring.place.setting}.min_score")
        ] + others


class QualitySettings(QualityClassifier):
    classifiers: dict[ClassifierName, QualityClassifier] = Field(default_factory=dict)
    """Further classifiers by name, each with the settings above. Their scores are `quality_<name>`."""


def declare(settings: QualitySettings, corpus: Corpus, graph: Graph) -> Corpus:
    declaration = Declaration("quality", corpus, graph, fit_revision=3)
    for place in places("quality", settings, settings.classifiers):
        classifier = settings.classifiers[place.name] if place.name else settings
        if declared := declaration.score(place, classifier, revision=2):
            step, scoring = declared
            corpus = corpus.scored(step.output("scores"), classifier.rules(scoring))
    declaration.add_stages("Scores how much each document is like the good examples.")
    return corpus
