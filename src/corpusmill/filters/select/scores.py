"""One shard's scores, and what each kind of rule makes of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.contract.rules import Bounds, OneOf, Pareto, Ranks, Rule
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_floats, as_mask, read_column, read_side_by_side, read_text, write_table
from corpusmill.contract.verdicts import Verdicts


def hash_texts(job: Job[None], out: Path) -> None:
    from corpusmill.text.hashing import content_hashes

    write_table(out / "hashes.parquet", {"hash": content_hashes(read_text(job))[:, 0]})


class ShardScores:
    def __init__(self, verdicts: Path, scores: Sequence[Path], hashes: Sequence[Path]) -> None:
        self.verdicts = Verdicts.read(verdicts)
        self.columns = read_side_by_side(scores, len(self.verdicts.kept))
        self._hashes = hashes

    def subject_to(self, rule: Rule) -> Mask:
        """The rows that are still kept and in the rule's languages. Each must have its score."""
        rows = self.verdicts.kept
        if rule.languages is not None:
            rows = rows & self._one_of("language", rule.languages)
        if rule.except_languages:
            rows = rows & ~self._one_of("language", rule.except_languages)
        if missing := int((rows & as_mask(self.columns[rule.column].is_null(nan_is_null=True))).sum()):
            raise RuntimeError(f"{missing} documents have no `{rule.column}` score")
        return rows

    def by_language(self, rows: Mask) -> dict[str, Mask]:
        if "language" not in self.columns:
            return {"": rows}
        found = self.columns["language"].filter(rows).unique().drop_null().to_pylist()
        return {language: rows & self._one_of("language", [language]) for language in found}

    def values(self, rule: Rule) -> NDArray[np.floating]:
        return as_floats(self.columns[rule.column])

    def rank_keys(self, rule: Ranks) -> NDArray[np.float64]:
        """Lower is better."""
        keys = self.values(rule).astype(np.float64)
        if rule.gumbel_seed is not None and not rule.logarithmic:
            keys = np.log(np.maximum(keys, np.finfo(np.float64).tiny))
        keys = -keys if rule.best == "high" else keys
        return keys if rule.gumbel_seed is None else keys + np.log(-np.log(self._draws(rule, rule.gumbel_seed)))

    def apply(self, rule: Rule) -> None:
        """Apply a rule that needs no other shard."""
        rows = self.subject_to(rule)
        match rule:
            case OneOf(allowed=allowed):
                self.drop(rule, rows & ~self._one_of(rule.column, allowed), detail=self.columns[rule.column])
            case Bounds(min=low, max=high):
                # NumPy compares in the column's own precision, so a score equal to its limit is kept.
                values = self.values(rule)
                if low is not None:
                    self.drop(rule, rows & (values < low), value=values, limit=low)
                if high is not None:
                    self.drop(rule, rows & (values > high), value=values, limit=high)
            case Pareto(alpha=alpha, seed=seed):
                values, limits = self.values(rule), 2 - self._draws(rule, seed) ** (-1 / alpha)
                self.drop(rule, rows & (values < limits), value=values, limit=limits)
            case _:
                raise TypeError(f"{rule} needs the whole corpus")

    def drop(self, rule: Rule, rows: Mask, **evidence: float | pa.ChunkedArray | NDArray[np.floating]) -> None:
        if rule.detail:
            evidence["detail"] = self.columns[rule.detail]
        self.verdicts.drop(rows, "select", rule.reason, **evidence)

    def _one_of(self, column: str, allowed: Sequence[str]) -> Mask:
        return as_mask(pc.is_in(self.columns[column], pa.array(allowed, self.columns[column].type)))

    def _draws(self, rule: Rule, seed: int) -> NDArray[np.float64]:
        from corpusmill.text.hashing import draws

        (path,) = self._hashes
        return draws(read_column(path, "hash").to_numpy(), rule.reason, seed)
