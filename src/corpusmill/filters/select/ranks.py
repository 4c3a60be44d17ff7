"""Rules that keep a share of each language: exact cutoffs from the whole corpus, applied a shard at a time."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.rules import Ranks
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.filters.select.scores import ShardScores
from corpusmill.filters.select.stage import Decision


@dataclass(frozen=True)
class Cutoff:
    """A place in the order: after every lower key, and after the shard's first `ties` rows with this key."""

    key: float
    ties: int

    def is_after(self, keys: NDArray[np.float64], rows: Mask) -> Mask:
        tied = rows & (keys == self.key)
        before: Mask = (keys < self.key) | (tied & (np.cumsum(tied) <= self.ties))
        return before


ShardCutoffs = dict[str, dict[str, list[dict[str, float]]]]
"""By rule and language, a cutoff for the start and the end of each band."""


def find_cutoffs(job: Job[Decision], out: Path) -> None:
    """Each rule ranks all that the language rules keep, so that no scorer's share depends on another's."""
    verdicts, scores, hashes = job.paths("verdicts"), job.paths("scores"), job.paths("hashes")
    ranked = {name: rule for name, rule in job.settings.rules.items() if isinstance(rule, Ranks)}
    keys: dict[tuple[str, str], dict[int, NDArray[np.float64]]] = defaultdict(dict)
    for number, path in enumerate(verdicts):
        shard = ShardScores(path, scores[number :: len(verdicts)], hashes[number : number + 1])
        for name, rule in job.settings.rules.items():
            if name not in ranked:
                shard.apply(rule)
        for name, rule in ranked.items():
            shard_keys = shard.rank_keys(rule)
            for language, rows in shard.by_language(shard.subject_to(rule)).items():
                keys[name, language][number] = shard_keys[rows]

    cutoffs: list[ShardCutoffs] = [{name: {} for name in ranked} for _ in verdicts]
    for (name, language), shards in keys.items():
        for fraction in (edge for band in ranked[name].bands for edge in band):
            for number, cutoff in zip(shards, _cutoffs_at(fraction, list(shards.values())), strict=True):
                cutoffs[number][name].setdefault(language, []).append(asdict(cutoff))
    for number, found in enumerate(cutoffs):
        (out / f"cutoffs-{number:07d}.json").write_text(json.dumps(found, sort_keys=True))


def apply_ranks(shard: ShardScores, rule: Ranks, population: Mask, cutoffs: dict[str, list[dict[str, float]]]) -> None:
    keys, values = shard.rank_keys(rule), shard.values(rule)
    for language, rows in shard.by_language(population).items():
        if language not in cutoffs:
            continue
        edges = [Cutoff(edge["key"], int(edge["ties"])) for edge in cutoffs[language]]
        passed = sum((~edge.is_after(keys, rows) for edge in edges), np.zeros(len(keys), np.int64))
        outside = rows & (passed % 2 == 0)  # Edges alternate between a band's start and its end.
        if rule.gumbel_seed is None and edges:
            nearest = np.array([edge.key for edge in edges])[np.maximum(passed - 1, 0)]
            shard.drop(rule, outside, value=values, limit=-nearest if rule.best == "high" else nearest)
        else:
            shard.drop(rule, outside, value=values)


def _cutoffs_at(fraction: float, shards: list[NDArray[np.float64]]) -> list[Cutoff]:
    """For each shard, where the best `fraction` of all the keys ends. Ties go to earlier documents."""
    keys = np.concatenate(shards)
    count = int(fraction * len(keys) + 0.5)
    if count == 0:
        return [Cutoff(-np.inf, 0)] * len(shards)
    keys.partition(count - 1)
    key = float(keys[count - 1])
    room = count - int((keys < key).sum())
    cutoffs = []
    for shard in shards:
        cutoffs.append(Cutoff(key, min(room, int((shard == key).sum()))))
        room -= cutoffs[-1].ties
    return cutoffs
