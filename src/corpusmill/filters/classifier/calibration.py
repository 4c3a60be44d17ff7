"""Platt scaling: the line that turns a model's log-odds into ones that hold on examples that it did not see."""

import numpy as np
from numpy.typing import NDArray

from corpusmill.contract.tables import Mask

Floats = NDArray[np.float64]

# A handful of examples that share no words test at chance. The model should still know those examples again.
_MIN_SLOPE = 0.2


def fit_line(logits: Floats, positive: Mask, weights: Floats) -> tuple[float, float]:
    """The slope and bias, by Newton's method. A unit normal prior leaves the model as it is where examples are few."""
    doubt = 1 / (np.where(positive, positive.sum(), (~positive).sum()) + 2)  # keeps a perfect split's slope finite
    targets, weights = np.where(positive, 1 - doubt, doubt), weights / weights.mean()
    features, unchanged = np.stack([logits, np.ones_like(logits)]), np.array([1.0, 0.0])
    line = np.array([_MIN_SLOPE, 0.0])
    for _ in range(100):
        scores = sigmoid(line @ features)
        gradient = features @ (weights * (scores - targets)) + line - unchanged
        curvature = features * (weights * scores * (1 - scores)) @ features.T + np.eye(2)
        slope_step = min(np.linalg.solve(curvature, gradient)[0], line[0] - _MIN_SLOPE)
        step = np.array([slope_step, (gradient[1] - curvature[1, 0] * slope_step) / curvature[1, 1]])
        line -= step / max(1, 4 * np.abs(step).max())  # Full steps overshoot where scores are saturated.
    return round(float(line[0]), 4), round(float(line[1]), 4)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
