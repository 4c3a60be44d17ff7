"""Every rule's score for each text. Shares of text are in bytes, so a Chinese character weighs as three letters."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.filters.heuristics.limits import SCORES
from corpusmill.filters.heuristics.line_counts import LineCounts, count_lines
from corpusmill.filters.heuristics.repetition import DUPLICATE_NGRAMS, TOP_NGRAMS, is_repeat, repeated_bytes
from corpusmill.filters.heuristics.telling_words import lorem_ipsum, stop_words
from corpusmill.text.buffers import Hashes, Offsets, utf8
from corpusmill.text.indices import batch_bounds
from corpusmill.text.spans import Spans, lines
from corpusmill.text.units import located_units

Numbers = NDArray[Any]

CHARACTERS_PER_WORD = 1.6
"""The usual length of a Chinese word. With it, limits that were set for segmented text need no segmenter."""

_SHORT_LINE, _PARAGRAPH = 30, 150
_LIST_LINES = 3  # With fewer, a paragraph that opens with a dash or trails off would pass for a list.
_BATCH_BYTES = 1 << 20  # keeps working arrays in the CPU's cache, and memory flat


def measure(texts: pa.Array) -> dict[str, NDArray[np.float32]]:
    scores = {name: np.zeros(len(texts), np.float32) for name in SCORES}
    for start, stop in batch_bounds(utf8(texts).offsets[:-1], _BATCH_BYTES):
        for name, values in _measure_batch(texts[start:stop]).items():
            scores[name][start:stop] = values
    return scores


def _measure_batch(texts: pa.Array) -> dict[str, Numbers]:
    spans = lines(texts)
    counts, sizes = count_lines(texts, spans), np.diff(utf8(texts).offsets)
    first_lines = np.searchsorted(spans.rows, np.arange(len(texts) + 1))

    def total(per_line: Numbers) -> Numbers:
        return _sums(per_line, first_lines)

    line_count, spaced_words = np.diff(first_lines), total(counts["words"])
    unspaced_words = total(counts["unspaced"]) / CHARACTERS_PER_WORD
    words, tokens = spaced_words + unspaced_words, total(counts["tokens"]) + unspaced_words
    whole_lines = line_count - total(counts["wrapped"])
    widths = counts["characters"] + 2 * counts["unspaced"]
    # A paragraph of sentences is prose even if it was cut short, or ends in a byline or an emoji.
    prose = (widths >= _PARAGRAPH) & (counts["inner_stops"] > 0) & ~counts["wrapped"]
    units, starts, ends = located_units(texts)
    repeated = repeated_bytes(units, starts, ends, np.where(unspaced_words > spaced_words, CHARACTERS_PER_WORD, 1))
    runs = [f"top_{n}gram" for n in TOP_NGRAMS] + [f"duplicate_{n}gram" for n in DUPLICATE_NGRAMS]
    return {
        "words": words,
        "word_length": _ratio(total(counts["word_characters"]), spaced_words),
        "hashes_per_word": _ratio(total(counts["hashes"]), tokens),
        "ellipses_per_word": _ratio(total(counts["ellipses"]), tokens),
        "bullet_line_fraction": _ratio(total(counts["bullet"]), line_count) * (line_count >= _LIST_LINES),
        "ellipsis_line_fraction": _ratio(total(counts["ends_in_ellipsis"]), line_count) * (line_count >= _LIST_LINES),
        "alpha_word_fraction": _ratio(total(counts["alpha_words"]) + unspaced_words, tokens),
        "stop_words": stop_words(units),
        **_duplicate_blocks(spans, counts, first_lines, sizes),
        **{f"{run}_fraction": _ratio(found, sizes) for run, found in zip(runs, repeated.T, strict=True)},
        "lorem_ipsum": lorem_ipsum(units),
        "curly_brackets_per_word": _ratio(total(counts["curly_brackets"]), tokens),
        "sentences": whole_lines + total(counts["inner_stops"]),
        "punctuated_line_fraction": _ratio(total(counts["ends_in_stop"] | prose), whole_lines),
        "short_line_fraction": _ratio(total(widths <= _SHORT_LINE), line_count),
        "lines_per_word": _ratio(line_count, tokens),
    }


def _duplicate_blocks(spans: Spans, counts: LineCounts, first_lines: Offsets, sizes: Offsets) -> dict[str, Numbers]:
    def shares(block: str, keys: Hashes, block_sizes: Offsets, firsts: Offsets) -> dict[str, Numbers]:
        repeats = is_repeat(keys, firsts)
        return {
            f"duplicate_{block}_fraction": _ratio(_sums(repeats, firsts), np.diff(firsts)),
            f"duplicate_{block}_text_fraction": _ratio(_sums(block_sizes * repeats, firsts), sizes),
        }

    keys, line_sizes, openers = counts["key"], spans.ends - spans.starts, np.flatnonzero(counts["opens_paragraph"])
    paragraphs = np.add.reduceat(keys, openers), np.add.reduceat(line_sizes, openers)
    return shares("line", keys, line_sizes, first_lines) | shares(
        "paragraph", *paragraphs, np.searchsorted(openers, first_lines)
    )


def _sums(values: Numbers, offsets: Offsets) -> Offsets:
    sums, filled = np.zeros(len(offsets) - 1, np.int64), np.flatnonzero(np.diff(offsets))
    sums[filled] = np.add.reduceat(values, offsets[filled], dtype=np.int64)
    return sums


def _ratio(part: Numbers, whole: Numbers) -> Numbers:
    return np.asarray(part / np.where(whole > 0, whole, 1))
