"""How well scores separate two classes. Higher scores stand for the positive one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.tables import Mask


def auc(scores: NDArray[Any], positive: Mask) -> float:
    """The chance that a positive outscores a negative. A tie counts half."""
    negatives = np.sort(scores[~positive])
    beaten, beaten_or_tied = (np.searchsorted(negatives, scores[positive], side) for side in ("left", "right"))
    return float((beaten + beaten_or_tied).mean() / 2 / len(negatives))


def precision_and_recall(chosen: Mask, positive: Mask) -> tuple[float, float]:
    """Choosing nothing has precision 0."""
    right = int((chosen & positive).sum())
    return right / max(int(chosen.sum()), 1), right / int(positive.sum())
