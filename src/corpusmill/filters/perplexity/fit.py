"""Fitting one language's model to its reference text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.reporting import write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import has_text, read_column
from corpusmill.errors import InputError
from corpusmill.filters.perplexity.arpa import write_arpa
from corpusmill.filters.perplexity.binary import write_binary
from corpusmill.filters.perplexity.kneser_ney import END, FALLBACK_DISCOUNTS, Grams, estimate, number_words
from corpusmill.filters.perplexity.preparation import UNITS_MARK, as_units
from corpusmill.filters.perplexity.stage import Fitting
from corpusmill.text.spans import lines, span_texts

# Fitting is done in memory.
MAX_WORDS = 100_000_000
MAX_NGRAMS = 100_000_000
_FEW_WORDS = 100_000


def fit(job: Job[Fitting], out: Path) -> None:
    settings = job.settings
    setting = f"perplexity.fit.{settings.language}"
    vocabulary, text = number_words(_sentences(job.paths("text"), setting))
    if not len(text):
        raise InputError(f"{setting}: its files hold no words. Check their `format` and `text_field`.")
    orders: list[Grams] = []
    for grams in estimate(text, settings.order, settings.prune):
        orders.append(grams)
        if sum(len(grams.words) for grams in orders) > MAX_NGRAMS:
            raise InputError(f"{setting}: the model would pass {MAX_NGRAMS:,} n-grams. Raise `perplexity.prune`.")
    report = _report(settings.language, len(text) - 2 * int((text == END).sum()), orders)
    write_report(out, report)

    orders[0] = orders[0].with_unigram(len(vocabulary))
    vocabulary = pa.concat_arrays([vocabulary, pa.array([UNITS_MARK], vocabulary.type)])
    write_arpa(out / "model.arpa", vocabulary, orders)
    write_binary(out / "binary.kenlm", vocabulary, orders)


def prepared_lines(texts: pa.Array) -> pa.Array:
    """Each line that has words. A line is a sentence to the model, so that it can judge paragraphs too."""
    prepared = as_units(span_texts(texts, lines(texts)))
    return prepared.filter(has_text(prepared))


def _sentences(shards: Sequence[Path], setting: str) -> Iterator[pa.Array]:
    words = 0
    for path in shards:
        sentences = prepared_lines(read_column(path, "text"))
        words += len(sentences) + pc.sum(pc.count_substring(sentences, " "), min_count=0).as_py()
        if words > MAX_WORDS:
            raise InputError(
                f"{setting}: its files hold more than {MAX_WORDS:,} words, the most that can be fitted. "
                "Name fewer files, or fit with KenLM's lmplz and give the result as `perplexity.model`."
            )
        yield sentences


def _report(language: str, words: int, orders: Sequence[Grams]) -> dict[str, object]:
    size = sum(len(grams.words) for grams in orders)
    summary = [f"Fitted a {len(orders)}-gram model of {language} to {words:,} words; it keeps {size:,} n-grams."]
    if words < _FEW_WORDS:
        summary.append(f"That is little text for {language}: expect it to tell prose from junk, and no more.")
    if fixed := [str(n) for n, grams in enumerate(orders, start=1) if grams.discounts == FALLBACK_DISCOUNTS]:
        summary.append(f"The text is too small or repetitive to estimate discounts for order {', '.join(fixed)}.")
    table = {
        "title": f"The n-gram model of {language}",
        "header": ["order", "n-grams", "discount at 1", "at 2", "at 3 or more"],
        "rows": [[n, len(g.words), *(round(d, 3) for d in g.discounts)] for n, g in enumerate(orders, start=1)],
    }
    return {"summary": summary, "tables": [table]}
