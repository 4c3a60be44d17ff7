"""Which documents each of datatrove's rules drops when it runs alone, under corpusmill's name for the rule."""

import json
import sys
from functools import lru_cache
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline.filters import (
    c4_filters,
    fineweb_quality_filter,
    gopher_quality_filter,
    gopher_repetition_filter,
)
from datatrove.utils.text import split_into_words

split_once = lru_cache(maxsize=1)(split_into_words)
for module in (fineweb_quality_filter, gopher_quality_filter, gopher_repetition_filter):
    module.split_into_words = split_once


def quality(*names):
    limits = ("min_doc_words", "max_doc_words", "min_avg_word_length", "max_avg_word_length", "max_symbol_word_ratio")
    limits += ("max_bullet_lines_ratio", "max_ellipsis_lines_ratio", "max_non_alpha_words_ratio", "min_stop_words")
    return gopher_quality_filter.GopherQualityFilter(**{name: None for name in limits if name not in names})


def repetition(**limit):
    off = dict.fromkeys(("dup_line_frac", "dup_para_frac", "dup_line_char_frac", "dup_para_char_frac"))
    return gopher_repetition_filter.GopherRepetitionFilter(**{**off, "top_n_grams": (), "dup_n_grams": (), **limit})


def c4(**limit):
    off = dict.fromkeys(("no_terminal_punct", "lorem_ipsum", "javascript", "curly_bracket", "policy"), False)
    off = {f"filter_{name}": False for name in off} | {"min_num_sentences": -1, "min_words_per_line": -1}
    return c4_filters.C4QualityFilter(**off | limit)


def fineweb(**limit):
    off = {"line_punct_thr": 0, "short_line_thr": 1, "char_duplicates_ratio": 1, "new_line_ratio": float("inf")}
    return fineweb_quality_filter.FineWebQualityFilter(**off | limit)


RULES = {
    "words": quality("min_doc_words", "max_doc_words"),
    "word_length": quality("min_avg_word_length", "max_avg_word_length"),
    "hashes_per_word": quality("max_symbol_word_ratio"),
    "ellipses_per_word": quality("max_symbol_word_ratio"),
    "bullet_line_fraction": quality("max_bullet_lines_ratio"),
    "ellipsis_line_fraction": quality("max_ellipsis_lines_ratio"),
    "alpha_word_fraction": quality("max_non_alpha_words_ratio"),
    "stop_words": quality("min_stop_words"),
    "duplicate_paragraph_fraction": repetition(dup_para_frac=0.3),
    "duplicate_paragraph_text_fraction": repetition(dup_para_char_frac=0.2),
    "duplicate_line_fraction": repetition(dup_line_frac=0.3),
    "duplicate_line_text_fraction": fineweb(char_duplicates_ratio=0.1),
    **{f"top_{n}gram_fraction": repetition(top_n_grams=[(n, (24 - 2 * n) / 100)]) for n in (2, 3, 4)},
    **{f"duplicate_{n}gram_fraction": repetition(dup_n_grams=[(n, (20 - n) / 100)]) for n in range(5, 11)},
    "lorem_ipsum": c4(filter_lorem_ipsum=True),
    "curly_brackets_per_word": c4(filter_curly_bracket=True),
    "sentences": c4(min_num_sentences=3),
    "punctuated_line_fraction": fineweb(line_punct_thr=0.12),
    "short_line_fraction": fineweb(short_line_thr=0.67),
    "lines_per_word": fineweb(new_line_ratio=0.3),
}
SHARED_LIMIT = {"hashes_per_word": "gopher_too_many_hashes", "ellipses_per_word": "gopher_too_many_ellipsis"}

dropped = {name: [] for name in RULES}
with Path(sys.argv[1]).open(encoding="utf-8") as file:
    for line in file:
        text = json.loads(line)["text"]
        for name, rule in RULES.items():
            verdict = rule.filter(Document(text, name))
            dropped[name].append(verdict is not True and SHARED_LIMIT.get(name, verdict[1]) == verdict[1])
print(json.dumps(dropped))
