from pathlib import Path

import pytest

from corpusmill.pipeline.thresholds import thresholds
from corpusmill.recipe_files import read_settings, validate

SECTIONS = {
    "language": {"keep": ["en", "zh"], "min_score": {"en": 0.7, "zh": 0.5}},
    "heuristics": {"languages": {"zh": {"min_words": 50}}},
    "near_dedup": {},
    "gates": {
        "limits": {"html": 0.3, "language_share:zh": {"min": 0.2, "max": 0.4}},
        "detectors": [{"name": "banner", "pattern": "下载APP", "limit": 0.1}],
    },
    "tokenize": {},
    "train": {},
}


def offered(file: Path, overrides):
    return {threshold.key: threshold for threshold in thresholds(validate(read_settings(file, overrides), file))}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("language.min_score.zh", 0.5),
        ("heuristics.max_words", 100_000),
        ("heuristics.languages.en.max_top_2gram_fraction", 0.2),
        ("heuristics.languages.zh.max_top_2gram_fraction", 0.256),
        ("gates.limits.html", 0.3),
        ("gates.limits.banner", 0.1),
        ("gates.limits.language_share:zh.min", 0.2),
        ("gates.limits.wiki_markup", 0.2),  # The limit without cleaning.
    ],
)
def test_a_threshold_shows_the_value_in_force(project, key, value):
    assert offered(project.recipe(**SECTIONS), {})[key].value == value


def test_every_threshold_takes_effect_as_an_override(project):
    file = project.recipe(**SECTIONS)
    lowered = {key: one.value - 1 if one.whole else one.value * 0.99 for key, one in offered(file, {}).items()}
    assert {key: one.value for key, one in offered(file, lowered).items()} == lowered
