"""How often each training document appears, so that sources or languages get their shares of a token budget."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.errors import InputError
from corpusmill.text.hashing import draws
from corpusmill.text.indices import running_offsets
from corpusmill.tokens.stage import Mix

# Documents fall into bins at random, and a part of an epoch is a run of bins. So a plan needs no list of documents.
_BINS = 1 << 16


@dataclass(frozen=True)
class Portion:
    available: int
    tokens: int
    whole_epochs: int
    extra_bins: int


class Mixture:
    """`shards` hold the training split's columns `tokens` and `uid_hash`, and the one that the mix is by."""

    def __init__(self, shards: Iterable[pa.Table], mix: Mix, seed: int) -> None:
        self.mix, self.seed = mix, seed
        binned: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(_BINS, np.int64))
        for shard in shards:
            bins, tokens = self._bins(shard), shard["tokens"].to_numpy()
            for group, rows in self._groups(shard):
                np.add.at(binned[group], bins[rows], tokens[rows])
        available = {group: int(binned[group].sum()) for group in sorted(binned)}
        self.portions = {group: self._portion(group, binned[group], n) for group, n in self._targets(available).items()}

    def copies(self, shard: pa.Table) -> NDArray[np.int64]:
        copies, bins = np.zeros(len(shard), np.int64), self._bins(shard)
        for group, rows in self._groups(shard):
            portion = self.portions[group]
            copies[rows] = portion.whole_epochs + (bins[rows] < portion.extra_bins)
        return copies

    def _bins(self, shard: pa.Table) -> NDArray[np.int64]:
        return (draws(shard["uid_hash"].to_numpy(), "mix", self.seed) * _BINS).astype(np.int64)

    def _groups(self, shard: pa.Table) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        if len(shard) and shard[self.mix.by].null_count and self.mix.weights:
            raise InputError("tokenize.mix.by: documents have no language, so the recipe needs `language`.")
        column = shard[self.mix.by].combine_chunks() if self.mix.weights else pa.repeat("all", len(shard))
        coded = column.dictionary_encode()
        for code, group in enumerate(coded.dictionary.to_pylist()):
            yield group, coded.indices.to_numpy() == code

    def _targets(self, available: dict[str, int]) -> dict[str, int]:
        weights = self.mix.weights or dict.fromkeys(available, 1.0)
        if unweighted := [group for group in available if group not in weights]:
            raise InputError(f"tokenize.mix.weights has no weight for {', '.join(unweighted)}. A weight may be 0.")
        if absent := [group for group, weight in weights.items() if weight and group not in available]:
            raise InputError(
                f"tokenize.mix.weights: no training document has the {self.mix.by} {', '.join(absent)}. "
                f"There are: {', '.join(available)}."
            )
        shares = {group: weights[group] / sum(weights.values()) for group in available}
        without_repeats = min((available[group] / share for group, share in shares.items() if share), default=0)
        return {group: round((self.mix.tokens or without_repeats) * share) for group, share in shares.items()}

    def _portion(self, group: str, binned: NDArray[np.int64], target: int) -> Portion:
        available = int(binned.sum())
        if target > available * self.mix.max_epochs:
            raise InputError(
                f"tokenize.mix: {target:,} tokens of {group!r} would be {target / available:,.1f} epochs of its "
                f"{available:,}. Lower its weight or `tokens`, or raise `max_epochs` from {self.mix.max_epochs:g}."
            )
        epochs, rest = divmod(target, available)
        reached = running_offsets(binned)
        bins = int(np.searchsorted(reached, rest))
        return Portion(available, epochs * available + int(reached[bins]), epochs, bins)
