"""What `corpusmill calibrate` shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from corpusmill.contract.tables import Mask
from corpusmill.errors import InputError
from corpusmill.filters.classifier.metrics import precision_and_recall
from corpusmill.reports.calibrate.histogram import Bins, draw
from corpusmill.reports.calibrate.labelled import Labelled, score_labels
from corpusmill.reports.calibrate.labels import LabelFile
from corpusmill.reports.calibrate.scores import Better, Scores, Threshold, keeping
from corpusmill.text.display import aligned, excerpt, shortened, visible

_LANGUAGES_IN_FULL = 3
_LANGUAGES_LISTED = 20
_EXCERPT_CHARACTERS = 160


@dataclass(frozen=True)
class Request:
    threshold: float | None = None
    keep: float | None = None
    better: Better | None = None
    language: str | None = None
    labels: LabelFile | None = None


class Example(NamedTuple):
    value: float
    place: str
    excerpt: str


class Calibration:
    """A candidate threshold for each language: the one asked for, the labels' best, the recipe's, or the median."""

    def __init__(self, scores: Scores, request: Request) -> None:
        self.scores, self._request = scores, request
        self.groups = scores.by_language()
        if (language := request.language) is not None:
            if language not in self.groups:
                found = ", ".join(filter(None, self.groups)) or "unknown, since the recipe has no `language`"
                raise InputError(f"--language: no document in {language} has that score. Their languages: {found}.")
            self.groups = {language: self.groups[language]}
        self.labels = request.labels.read(scores.column) if request.labels else None
        self.labelled = score_labels(self.labels, scores, language) if self.labels else None
        labels_say_low = self.labelled and self.labelled.auc("low") > 0.5
        self.better: Better = request.better or scores.better or ("low" if labels_say_low else "high")
        self.proposed = None
        if self.labelled and self.labelled.auc(self.better) > 0.5:
            self.proposed = self.labelled.best_threshold(self.better)
        self.thresholds = {language: self._candidate(language, rows) for language, rows in self.groups.items()}

    def lines(self, examples: int) -> Iterator[str]:
        guessed = "" if self._request.better or self.scores.better or self.labelled else " (assumed; see --better)"
        yield f"{self.scores.column}: {self.better} scores are kept{guessed}."
        for language, rows in list(self.groups.items())[:_LANGUAGES_IN_FULL]:
            values, threshold = self.scores.values[rows], self.thresholds[language]
            low, median, high = np.quantile(values, [0, 0.5, 1])
            name = visible(language or "All documents")
            yield f"\n{name}: {len(values):,} scored, from {low:.4g} to {high:.4g}, median {median:.4g}"
            yield from _indented(draw(values, threshold))
            yield from _indented(self._examples(language, examples))
        yield ""
        yield from self._shares()
        if self.labelled:
            yield ""
            yield from self._against_labels(self.labelled)

    def nearest(self, language: str | None, count: int) -> dict[str, list[Example]]:
        """The documents nearest to a language's threshold, under "Kept" and "Not kept"."""
        values, rows, threshold = self.scores.values, self.groups[language], self.thresholds[language]
        kept = threshold.keeps(values)

        def examples(side: Mask) -> Iterator[Example]:
            indices = np.flatnonzero(rows & side)
            for index in indices[np.argsort(np.abs(values[indices] - threshold.value), kind="stable")[:count]]:
                place, text = self.scores.example(index)
                yield Example(float(values[index]), place, excerpt(text, _EXCERPT_CHARACTERS))

        return {"Kept": list(examples(kept)), "Not kept": list(examples(~kept))}

    def chart(self) -> dict[str, Any]:
        shown = dict(list(self.groups.items())[:_LANGUAGES_IN_FULL])
        limits = {language: self.thresholds[language] for language in shown}
        values = self.scores.values[np.logical_or.reduce(list(shown.values()))]
        bins = Bins(values, [limit.value for limit in limits.values()], 50)
        named = len({limit.value for limit in limits.values()}) > 1
        return {
            "title": f"{self.scores.shards.run.recipe.name}: {self.scores.column}",
            "x_label": self.scores.column,
            "y_label": "documents",
            "kind": "bar",
            "log_x": bins.logarithmic,
            "x": ((bins.edges[:-1] + bins.edges[1:]) / 2).tolist(),
            "series": {name or "all": bins.counts(self.scores.values[rows]).tolist() for name, rows in shown.items()},
            "marks": {f"{name if named else 'keep'} {limit}": limit.value for name, limit in limits.items()},
        }

    def _candidate(self, language: str | None, rows: Mask) -> Threshold:
        request, values = self._request, self.scores.values[rows]
        if request.threshold is not None:
            return Threshold(request.threshold, self.better, "--threshold")
        if request.keep is not None:
            return keeping(request.keep, values, self.better, "--keep")
        recipes = self.scores.recipe_threshold(language, rows, self.better)
        return self.proposed or recipes or keeping(0.5, values, self.better, "the median")

    def _examples(self, language: str | None, count: int) -> Iterator[str]:
        for side, examples in self.nearest(language, count).items():
            if examples:
                yield f"\n  {side}, nearest to {self.thresholds[language].value:.15g}:"
            for value, place, start in examples:
                yield f"  {value:.4g}  {visible(place)}"
                yield f"      {visible(start)}"

    def _shares(self) -> Iterator[str]:
        table = []
        for language, rows in list(self.groups.items())[:_LANGUAGES_LISTED]:
            threshold = self.thresholds[language]
            sentences = [threshold.keeps(part) for part in self.scores.span_scores(rows)]
            documents = _share(threshold.keeps(self.scores.values[rows]))
            of_sentences = [_share(np.concatenate(sentences))] if sentences else []
            table.append([language or "all", f"{threshold} ({threshold.origin})", documents, *of_sentences])
        kept = ["documents kept"] if len(table[0]) == 3 else ["documents kept whole", "sentences kept"]
        yield from aligned([["language", "threshold", *kept], *table])
        if len(self.groups) > _LANGUAGES_IN_FULL:
            yield f"There are {len(self.groups)} languages. See one in full with --language."

    def _against_labels(self, labelled: Labelled) -> Iterator[str]:
        assert self.labels is not None
        keep = labelled.keep
        yield visible(f"{self.labels.file}: {keep.sum()} to keep and {(~keep).sum()} to drop ({self.labels.reading}).")
        if lines := labelled.unscored_lines:
            listed = shortened(", ".join(map(str, lines)), 80)
            yield f"Left out, because the run has no such document or did not score it: {len(lines)} (line {listed})."
        area = labelled.auc(self.better)
        if self.proposed is None:
            yield f"AUC {area:.3f}: {self.better} scores do not go with keep here. Check --keep-label and --better."
            return
        yield f"AUC {area:.3f}. Proposed threshold: keep {self.scores.column} {self.proposed}"
        table = [["threshold", "keep: precision", "recall", "drop: precision", "recall"]]
        recipes = (self.scores.recipe_threshold(name, rows, self.better) for name, rows in self.groups.items())
        shared = [
            found for limits in (set(self.thresholds.values()), set(recipes)) if len(limits) == 1 for found in limits
        ]
        for threshold in dict.fromkeys(filter(None, (self.proposed, *shared))):
            kept = threshold.keeps(labelled.values)
            figures = (*precision_and_recall(kept, keep), *precision_and_recall(~kept, ~keep))
            table.append([f"{threshold} ({threshold.origin})", *(f"{figure:.1%}" for figure in figures)])
        yield from _indented(aligned(table, right=(1, 2, 3, 4)))
        yield "The proposal was chosen on these same labels, so expect a little less of it on other documents."


def _share(kept: Mask) -> str:
    return f"{kept.sum() / max(len(kept), 1):.1%} ({kept.sum():,} of {len(kept):,})"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (line if line.startswith("\n") else f"  {line}" for line in lines)
