"""One language's model: how often each bucket occurs in the target text and in the raw text."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import read_table, write_table
from corpusmill.filters.dsir.features import Counts, Floats, total_over_features
from corpusmill.store.blob import Blob

_EXAMPLE_FEATURES = 512  # The paper's examples are about 256 words long.
_HALF_TRUST_PAIRS = 32


class Weights(NamedTuple):
    plain: Floats
    """The logarithm of each text's importance weight, as the paper has it. It grows with the text's length."""
    normalized: Floats
    """What that would be for 256 words of such text."""


@dataclass(frozen=True)
class Model:
    target: Counts
    raw: Counts

    def write(self, path: Path) -> None:
        write_table(path, {"target": self.target, "raw": self.raw})

    def shares(self, counts: Counts) -> Floats:
        """Smoothed towards both texts together, so that a bucket with little evidence weighs neither way."""
        pooled, strength = self.target + self.raw + 1, len(counts) / 2
        return np.asarray((counts + strength * pooled / pooled.sum()) / (counts.sum() + strength))

    @cached_property
    def log_ratios(self) -> Floats:
        return np.asarray(np.log(self.shares(self.target) / self.shares(self.raw)))

    def divergence(self, counts: Counts) -> float:
        """KL(target ‖ text), in nats, for a text with these counts."""
        target = self.shares(self.target)
        return float(np.sum(target * np.log(target / self.shares(counts))))

    def weights(self, texts: pa.Array) -> Weights:
        sums, features, variety = total_over_features(texts, self.log_ratios)
        # A few words prove little, however often they are repeated, so such a text weighs about as raw text does.
        typical, trust = np.sum(self.shares(self.raw) * self.log_ratios), variety / (variety + _HALF_TRUST_PAIRS)
        return Weights(sums, _EXAMPLE_FEATURES * (trust * sums / np.maximum(features, 1) + (1 - trust) * typical))


@lru_cache(maxsize=256)
def load_model(file: Blob) -> Model:
    table = read_table(file.path)
    return Model(table["target"].to_numpy(), table["raw"].to_numpy())
