"""The rules' limits. `min_x` and `max_x` bound the score column `heuristics_x`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from corpusmill.contract.settings import Section


def _false_is_off(value: Any) -> Any:
    if value is True:
        raise ValueError("give a number, or `false` to switch the rule off")
    return None if value is False or value == "off" else value


def _as_names(value: Any) -> Any:
    return () if value is False or value is None else [value] if isinstance(value, str) else value


Amount = Annotated[Annotated[float, Field(ge=0)] | None, BeforeValidator(_false_is_off)]
Fraction = Annotated[Annotated[float, Field(ge=0, le=1)] | None, BeforeValidator(_false_is_off)]
LineRule = Literal["long_word", "javascript", "policy", "few_words", "no_end_punctuation"]


class Limits(Section):
    """The defaults here suit any language, so each is the laxer of English's and Chinese's. `false` is no limit."""

    cut_lines: Annotated[tuple[LineRule, ...], BeforeValidator(_as_names)] = ("long_word", "javascript", "policy")
    """C4's line rules to apply. The other rules judge the text that they leave."""

    # Gopher's quality rules
    min_words: Amount = 50
    """In a script written without spaces, 1.6 characters count as a word."""
    max_words: Amount = 100_000
    """As `min_words`."""
    min_word_length: Amount = None
    """The mean number of letters and digits in a word that is set off by spaces."""
    max_word_length: Amount = None
    """As `min_word_length`."""
    max_hashes_per_word: Amount = 0.1
    """`#` signs."""
    max_ellipses_per_word: Amount = 0.1
    """`...`, `…` and `……`."""
    max_bullet_line_fraction: Fraction = 0.9
    """Lines that start with a bullet or a dash, in a text of three lines or more."""
    max_ellipsis_line_fraction: Fraction = 0.3
    """Lines that end with an ellipsis, in a text of three lines or more."""
    min_alpha_word_fraction: Fraction = 0.735
    """Words with a letter, as against numbers and lone symbols."""
    min_stop_words: Amount = None
    """How many of the commonest English words, or Chinese characters, occur at all."""

    # Gopher's repetition rules
    max_duplicate_paragraph_fraction: Fraction = 0.3
    """Paragraphs that repeat an earlier one."""
    max_duplicate_paragraph_text_fraction: Fraction = 0.2
    """The text in those paragraphs."""
    max_duplicate_line_fraction: Fraction = 0.3
    """Lines that repeat an earlier one."""
    max_duplicate_line_text_fraction: Fraction = 0.1
    """The text in those lines. Gopher allows 0.2, FineWeb 0.01 and FineWeb-2 0.1."""
    max_top_2gram_fraction: Fraction = 0.256
    """The text in the most frequent run of 2 words."""
    max_top_3gram_fraction: Fraction = 0.201
    """The text in the most frequent run of 3 words."""
    max_top_4gram_fraction: Fraction = 0.171
    """The text in the most frequent run of 4 words."""
    max_duplicate_5gram_fraction: Fraction = 0.198
    """The text in runs of 5 words that repeat an earlier one."""
    max_duplicate_6gram_fraction: Fraction = 0.182
    """The text in runs of 6 words that repeat an earlier one."""
    max_duplicate_7gram_fraction: Fraction = 0.167
    """The text in runs of 7 words that repeat an earlier one."""
    max_duplicate_8gram_fraction: Fraction = 0.154
    """The text in runs of 8 words that repeat an earlier one."""
    max_duplicate_9gram_fraction: Fraction = 0.14
    """The text in runs of 9 words that repeat an earlier one."""
    max_duplicate_10gram_fraction: Fraction = 0.127
    """The text in runs of 10 words that repeat an earlier one."""

    # C4's page rules
    max_lorem_ipsum: Amount = 0
    """How often "lorem ipsum" occurs."""
    max_curly_brackets_per_word: Amount = 0.05
    """`{` signs. C4's limit is 0, which also drops prose that quotes a line of code or a formula."""
    min_sentences: Amount = None
    """A line break also ends a sentence."""

    # FineWeb's rules
    min_punctuated_line_fraction: Fraction = 0.106
    """Lines that end as a sentence does, or are long and hold one. A hard-wrapped paragraph counts as one line."""
    max_short_line_fraction: Fraction = None
    """Lines of 30 characters or fewer; a Chinese character counts as three."""
    max_lines_per_word: Amount = 0.3
    """Blank lines do not count."""


DEFAULTS: dict[str, dict[str, float]] = {
    # Gopher (Rae et al., 2021), C4 (Raffel et al., 2020) and FineWeb (Penedo et al., 2024)
    "en": {
        "min_word_length": 3,
        "max_word_length": 10,
        "min_alpha_word_fraction": 0.8,
        "min_stop_words": 2,
        "max_top_2gram_fraction": 0.2,
        "max_top_3gram_fraction": 0.18,
        "max_top_4gram_fraction": 0.16,
        "max_duplicate_5gram_fraction": 0.15,
        "max_duplicate_6gram_fraction": 0.14,
        "max_duplicate_7gram_fraction": 0.13,
        "max_duplicate_8gram_fraction": 0.12,
        "max_duplicate_9gram_fraction": 0.11,
        "max_duplicate_10gram_fraction": 0.1,
        "min_sentences": 3,
        "min_punctuated_line_fraction": 0.12,
        "max_short_line_fraction": 0.67,
    },
    # FineWeb-2's settings for Mandarin
    "zh": {"min_stop_words": 2, "max_duplicate_line_fraction": 0.287, "max_lines_per_word": 0.178},
}

SCORES = tuple(dict.fromkeys(name[4:] for name in Limits.model_fields if name != "cut_lines"))
"""In the order that the rules are applied."""

TIED_TO_LANGUAGE = ("min_stop_words", "min_word_length", "max_word_length")
"""Set for all languages at once, these reach only the languages that have them by default."""
