"""The arithmetic behind a fit: AUC, calibration and the reading of labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.filters.classifier.calibration import fit_line, sigmoid
from corpusmill.filters.classifier.labels import is_positive
from corpusmill.filters.classifier.metrics import auc
from corpusmill.filters.classifier.stage import Labelling

TIED = st.lists(st.integers(0, 5), min_size=1, max_size=12)
LOGITS = st.lists(st.floats(-500, 500), min_size=1, max_size=12)


@given(TIED, TIED)
def test_auc_is_the_share_of_pairs_in_order(good, bad):
    pairs = [(high > low) + (high == low) / 2 for high in good for low in bad]
    assert auc(np.array(good + bad), np.arange(len(good + bad)) < len(good)) == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize(("slope", "bias"), [(0.3, -2), (1, 0), (3, 1)])
def test_calibration_finds_the_line_that_made_the_labels(slope, bias):
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, 20_000)
    positive = random.random(len(logits)) < sigmoid(slope * logits + bias)
    assert fit_line(logits, positive, np.ones(len(logits))) == pytest.approx((slope, bias), abs=0.15)


@given(LOGITS, LOGITS)
def test_calibration_never_turns_a_model_round(good, bad):
    logits = np.array(good + bad)
    slope, bias = fit_line(logits, np.arange(len(logits)) < len(good), np.ones(len(logits)))
    assert 0 < slope < 30
    assert abs(bias) < 30


@pytest.mark.parametrize(
    ("value", "positive"),
    [
        *((value, True) for value in (1, "1.0", " TRUE ", 0.6, "0,8", "０．８")),
        *((value, False) for value in ("no", -1, "0,125")),
        *((value, None) for value in ("", np.nan, "#N/A")),
    ],
)
def test_labels_as_people_write_them(value, positive):
    assert is_positive({"label": value}, Labelling()) is positive
    assert is_positive({"Review": {"LABEL ": value}}, Labelling(label_field="review.label")) is positive


def test_labels_that_are_other_words_must_be_named():
    with pytest.raises(ValueError, match="positive_labels"):
        is_positive({"label": "Rude"}, Labelling())
    assert is_positive({"label": "Rude"}, Labelling(positive_labels=["rude"]))
    assert is_positive({"label": "kind"}, Labelling(positive_labels=["rude"])) is False
