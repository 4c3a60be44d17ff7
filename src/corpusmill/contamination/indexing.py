"""Building the index: the items' forms, their grams, and which of those are stock."""

import re
import string
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contamination.arrays import save_arrays
from corpusmill.contamination.grams import Grams, distinct_grams, find_grams, key_lengths
from corpusmill.contamination.index import Forms
from corpusmill.contamination.items import is_unspaced
from corpusmill.contamination.stage import ANCHOR_UNITS, Indexing
from corpusmill.contract.reporting import write_summary
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, as_mask, read_column, write_table
from corpusmill.text.buffers import Offsets, utf8
from corpusmill.text.indices import offsets_of, ranges, run_starts
from corpusmill.text.spans import Spans, cut
from corpusmill.text.units import Hashed, located_units, units

_FEWEST_CHARACTERS = 6
_SHORT = 0.75  # of n. Questions of up to six words turn up in Wikipedia as parts of sentences.
_MOST_ANSWERS = 20  # A question with more items under it is an instruction.
# Every quiz has these, and a small benchmark has too few items to show it.
_QUIZ_WORDS = (
    "which what one of the these those following below above statement statements option options answer answers "
    "choice choices is are was a an not all except true false correct incorrect right wrong accurate valid best most "
    "least likely choose select identify pick about regarding describes example characteristic "
    "下列 以下 下面 上述 各 说法 叙述 表述 描述 陈述 论述 选项 观点 判断 句子 其中 正确 错误 准确 恰当 "
    "不 对 最 的 是 为 有 哪 一 个 些 种 条 請 请 選擇 选择 出 說法 敘述 選項 正確 錯誤 個 種 何者 為"
)
# A docstring's triple quotes open no quotation, and a quotation of several paragraphs opens again in each.
_QUOTATION = re.compile(r'(?<![\w"])"(?=[^\s"])(?:[^"]|(?<=\n)")*(?<=[^\s"])"(?![\w"])|“[^“”]*”|「[^「」]*」', re.ASCII)


def build_index(job: Job[Indexing], out: Path) -> None:
    settings = job.settings
    questions, texts = (read_column(job.path("items"), name) for name in ("question", "text"))
    items, forms = _forms(questions, texts, settings)
    hashed, starts, ends = located_units(forms)
    lengths, (n, fewest) = np.diff(hashed.offsets), _gram_sizes(forms, settings)
    gram_lengths = np.minimum(lengths, n)
    owners, places = ranges(hashed.offsets[:-1], np.where(lengths >= fewest, lengths - gram_lengths + 1, 0))
    sizes = gram_lengths[owners]
    grams, numbers = distinct_grams(hashed.hashes, places, sizes, key_lengths(sizes, n[owners]))

    problems = _problems(questions, texts, settings)[items]
    shared = (_problems_with(grams, hashed, problems) >= settings.stock_items)[numbers]
    telling = np.append(0, np.cumsum(~np.isin(hashed.hashes, units(pa.array([_QUIZ_WORDS])).hashes)))
    stock = shared | (telling[places + sizes] == telling[places])
    is_bare_stem = np.diff(telling[hashed.offsets]) == 0
    known = _occurrences(grams, job.paths("background")) >= settings.stock_occurrences
    spans = Spans(owners, starts[places].astype(np.int64), ends[places + sizes - 1].astype(np.int64))
    quoted = _within_quotations(forms, spans)
    # Where the words around the quotation are stock, or there are none, the quotation is the item.
    quoted &= (_forms_with_same_frame(forms) < settings.stock_items)[owners]
    quoted &= np.bincount(owners[~quoted & ~stock], minlength=len(forms))[owners] > 0
    borrowed = quoted | known[numbers] | is_bare_stem[owners]

    counted = np.flatnonzero(~borrowed & ~stock)
    counted = counted[np.argsort(numbers[counted], kind="stable")]
    counted = counted[run_starts(numbers[counted], owners[counted])]
    form_sizes = np.bincount(owners[counted], minlength=len(forms))
    postings = offsets_of(numbers[counted], len(grams.keys))
    posted = (column[counted].astype(np.int32) for column in (owners, places))
    save_arrays(out, "index", grams)
    save_arrays(out, "index", Forms(items, hashed.offsets, form_sizes, lengths <= _SHORT * n, postings, *posted))

    # A template or a quotation would decide an item's embedding. A phrase such as "which of these" would not.
    in_template = _in_long_runs(shared, owners, sizes // 2)
    own_words = cut(questions, spans.take((borrowed | in_template) & (owners < len(questions))))
    write_table(out / "own_words.parquet", {"text": own_words})
    generic = len(texts) - len(np.unique(items[form_sizes > 0]))
    summary = f"Indexed {len(texts):,} items; {generic:,} are too short or too generic to identify."
    write_summary(out, summary)


def _gram_sizes(texts: pa.Array, settings: Indexing) -> tuple[Offsets, Offsets]:
    """The length of each text's n-grams, and the fewest units that could identify it."""
    unspaced = is_unspaced(texts)
    n = np.where(unspaced, settings.ngram_characters, settings.ngram_words)
    return n, np.minimum(np.where(unspaced, _FEWEST_CHARACTERS, ANCHOR_UNITS), n)


def _forms(questions: pa.Array, texts: pa.Array, settings: Indexing) -> tuple[Offsets, pa.Array]:
    longer = np.flatnonzero(as_mask(pc.not_equal(questions, texts)))
    short = longer[_is_short(questions, settings)[longer]]
    lettered = map(_lettered, questions.take(short).to_pylist(), texts.take(short).to_pylist())
    forms = pa.concat_arrays([questions, texts.take(longer), pa.array(lettered, questions.type)])
    return np.concatenate([np.arange(len(questions)), longer, short]), forms


def _lettered(question: str, text: str) -> str:
    """Options come as a bare list, and are copied with letters between them, which break nearly every n-gram."""
    options = text.removeprefix(question).strip().split("\n")
    return "\n".join([question, *map("{}. {}".format, string.ascii_uppercase, options)])


def _is_short(texts: pa.Array, settings: Indexing) -> Mask:
    return np.asarray(np.diff(units(texts).offsets) < 2 * _gram_sizes(texts, settings)[0])


def _problems(questions: pa.Array, texts: pa.Array, settings: Indexing) -> Offsets:
    """For each item, the first that sets the same problem.

    A long item that is listed many times, or once with each of several answers, would else be stock and never found.
    """

    def first_equal(column: pa.Array) -> Offsets:
        numbers = pc.dictionary_encode(column).indices.to_numpy()
        firsts = np.unique(numbers, return_index=True)[1][numbers]
        return np.where(_is_short(column, settings), np.arange(len(column)), firsts)

    by_question, by_text = first_equal(questions), first_equal(texts)
    answers = np.bincount(by_question[np.unique(by_text)], minlength=len(texts))[by_question]
    return np.where((answers > 1) & (answers <= _MOST_ANSWERS), by_question, by_text)


def _problems_with(grams: Grams, forms: Hashed, problems: Offsets) -> Offsets:
    places, found = find_grams(grams, forms)
    pairs = np.sort(found * len(problems) + problems[np.searchsorted(forms.offsets, places, "right") - 1])
    return np.bincount(pairs[run_starts(pairs)] // len(problems), minlength=len(grams.keys))


def _occurrences(grams: Grams, shards: Iterable[Path]) -> Offsets:
    counts = np.zeros(len(grams.keys), np.int64)
    for path in shards:
        counts += np.bincount(find_grams(grams, units(read_column(path, "text")))[1], minlength=len(counts))
    return counts


def _within_quotations(forms: pa.Array, spans: Spans) -> Mask:
    """Quoted words are someone else's, and a document that has only those is the source, not a copy."""
    bounds, offsets = [(0, 0)], utf8(forms).offsets
    for text, offset in zip(forms.to_pylist(), offsets.tolist(), strict=False):
        seen = 0
        for found in _QUOTATION.finditer(text):
            start = offset + len(text[seen : found.start()].encode())
            offset, seen = start + len(found[0].encode()), found.end()
            bounds.append((start, offset))
    opens, closes = np.array(bounds).T
    starts, ends = offsets[spans.rows] + spans.starts, offsets[spans.rows] + spans.ends
    return np.asarray(ends <= closes[np.searchsorted(opens, starts, "right") - 1])


def _forms_with_same_frame(forms: pa.Array) -> Offsets:
    frames = pc.dictionary_encode([_QUOTATION.sub("", text) for text in forms.to_pylist()]).indices.to_numpy()
    return np.asarray(np.bincount(frames)[frames])


def _in_long_runs(chosen: Mask, owners: Offsets, fewest: Offsets) -> Mask:
    runs = np.cumsum(run_starts(chosen, owners))
    return np.asarray(chosen & (np.bincount(runs)[runs] > fewest))
