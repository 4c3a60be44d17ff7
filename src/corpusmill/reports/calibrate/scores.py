"""One score of a run's documents, and what the recipe does with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.contract.rules import Bounds, Cut, Pareto, Ranks, Rule
from corpusmill.contract.stage import Output
from corpusmill.contract.tables import Mask, as_floats, as_mask, read_table, record_place
from corpusmill.errors import InputError
from corpusmill.reports.shards import Shards
from corpusmill.text.display import suggestion

Better = Literal["high", "low"]
Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Threshold:
    value: float
    better: Better
    origin: str

    def keeps(self, values: Values) -> Mask:
        """As `select` does: in the scores' own precision, and a score equal to the limit is kept."""
        return values >= self.value if self.better == "high" else values <= self.value

    def __str__(self) -> str:
        return f"{'≥' if self.better == 'high' else '≤'} {self.value:.15g}"


def numeric_scores(shards: Shards) -> dict[str, Output]:
    """Each numeric score column, and the table that holds it."""
    return {
        field.name: output
        for output in shards.corpus.scores
        for field in pq.read_schema(shards.blobs(output)[0].path)
        if pa.types.is_floating(field.type) or pa.types.is_integer(field.type) or pa.types.is_boolean(field.type)
    }


class Scores:
    """The documents that have the score. Like `keep_fraction`, it leaves out those dropped for their language."""

    def __init__(self, shards: Shards, column: str) -> None:
        available = numeric_scores(shards)
        if column not in available:
            raise InputError(f"The last run has no numeric score {column!r}. {suggestion(column, available, 'scores')}")
        self.shards, self.column, self.output = shards, column, available[column]
        table = shards.read_all([column, "reason", *(["language"] if shards.corpus.language else [])])
        wanted = np.isfinite(as_floats(table[column]))
        if not column.startswith("language"):
            wanted &= ~as_mask(pc.starts_with(table["reason"], "language"))
        self._table = table.filter(wanted)
        self.values = as_floats(self._table[column])
        if not len(self.values):
            raise InputError(f"No document of the last run has a `{column}` score in a kept language.")

    def by_language(self) -> dict[str | None, Mask]:
        """The commonest first. Without a language stage, all documents are under None."""
        if "language" not in self._table.column_names:
            return {None: np.ones(len(self.values), np.bool_)}
        encoded = self._table["language"].fill_null("unknown").combine_chunks().dictionary_encode()
        numbers = encoded.indices.to_numpy()
        order = np.argsort(-np.bincount(numbers), kind="stable")
        return {encoded.dictionary[number].as_py(): numbers == number for number in order}

    @property
    def better(self) -> Better | None:
        """The end of the scale that the recipe keeps, if it says."""
        for rule in self.shards.corpus.rules:
            if rule.column == self.column:
                match rule:
                    case Ranks(best=best):
                        return best
                    case Pareto() | Bounds(min=float() | int()):
                        return "high"
                    case Bounds() | Cut():
                        return "low"
        return None

    def recipe_threshold(self, language: str | None, rows: Mask, better: Better) -> Threshold | None:
        for rule in self.shards.corpus.rules:
            if rule.column != self.column or (isinstance(rule, Rule) and not _applies(rule, language)):
                continue
            match rule, better:
                case Bounds(min=limit), "high" if limit is not None:
                    return Threshold(limit, better, "the recipe's")
                case Bounds(max=limit), "low" if limit is not None:
                    return Threshold(limit, better, "the recipe's")
                case Cut(max=limit, spans=spans), "low" if limit is not None and spans == self._spans:
                    return Threshold(limit, better, "the recipe's")
                case Ranks(bands=((0, fraction),), gumbel_seed=None), _:
                    return keeping(fraction, self.values[rows], better, f"the recipe's best {fraction:.0%}")
        return None

    def span_scores(self, rows: Mask) -> Iterator[Values]:
        """Where the scorer also scored sentences: their scores in these documents, a shard at a time."""
        documents = self._table.filter(rows)
        for shard, path in enumerate(self.shards.paths(self._spans)):
            if self.column in pq.read_schema(path).names:
                spans = read_table(path, ["row", self.column])
                here = documents["row"].filter(pc.equal(documents["shard"], shard))
                yield as_floats(spans[self.column].filter(pc.is_in(spans["row"], here.combine_chunks())))

    def example(self, index: int) -> tuple[str, str]:
        """A document's name for `explain`, and its text, or the sentence that gave it its score."""
        shard, row = (self._table[key][index].as_py() for key in ("shard", "row"))
        record = self.shards.read(shard, ["source", "file", "record"]).slice(row, 1).to_pylist()[0]
        text: str = self.shards.texts(shard)[row].as_py()
        for file in self.shards.blobs(self._spans)[shard : shard + 1]:
            spans = read_table(file.path)
            if self.column in spans.column_names:
                worst = (spans["row"].to_numpy() == row) & (as_floats(spans[self.column]) == self.values[index])
                for span in spans.filter(worst)[:1].to_pylist():
                    text = text.encode()[span["start"] : span["end"]].decode()
        return record_place(record), text

    @property
    def _spans(self) -> Output:
        return Output(self.output.step, "spans")


def keeping(fraction: float, values: Values, better: Better, origin: str) -> Threshold:
    """The threshold that keeps the best `fraction`, or more where scores tie."""
    ranked = np.sort(values)[:: -1 if better == "high" else 1]
    last = ranked[max(int(fraction * len(ranked) + 0.5), 1) - 1]
    return threshold_after(last, values, better, origin)


def threshold_after(last_kept: np.floating[Any], values: Values, better: Better, origin: str) -> Threshold:
    """The shortest number, near the middle of the gap, that parts this score from the next worse one."""
    exact = Threshold(float(last_kept), better, origin)
    kept = exact.keeps(values)
    worse = values[~kept]
    next_worse = (worse.max() if better == "high" else worse.min()) if len(worse) else last_kept
    middle = (float(last_kept) + float(next_worse)) / 2
    rounded = (Threshold(float(f"{middle:.{digits}g}"), better, origin) for digits in range(2, 18))
    return next((short for short in rounded if np.array_equal(short.keeps(values), kept)), exact)


def _applies(rule: Rule, language: str | None) -> bool:
    return (rule.languages is None or language in rule.languages) and language not in rule.except_languages
