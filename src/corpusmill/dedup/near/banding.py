"""Cutting a signature into bands. Two documents are compared if they agree on every row of some band."""

import math
from dataclasses import dataclass

PERMUTATIONS = 128
"""The length of a signature, unless bands set by hand need more. It is fixed so that any threshold can reuse it."""
_WANTED_RECALL = 0.998


@dataclass(frozen=True)
class Banding:
    bands: int
    rows: int

    @classmethod
    def for_threshold(cls, threshold: float) -> "Banding":
        """The most selective choice that finds 99.8% of the pairs at the threshold itself.

        The usual choice weighs false candidates against missed pairs. Here a false candidate costs only a comparison.
        """
        choices = (cls(b, rows) for rows in range(PERMUTATIONS, 0, -1) for b in range(1, PERMUTATIONS // rows + 1))
        return next(choice for choice in choices if choice.recall(threshold) >= _WANTED_RECALL)

    @property
    def permutations(self) -> int:
        return max(self.bands * self.rows, PERMUTATIONS)

    def recall(self, similarity: float) -> float:
        """The S-curve: the chance that two documents of this Jaccard similarity are compared."""
        return 1 - (1 - similarity**self.rows) ** self.bands

    def similarity_at(self, recall: float) -> float:
        return math.pow(1 - math.pow(1 - recall, 1 / self.bands), 1 / self.rows)
