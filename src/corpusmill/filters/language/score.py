"""The work of the `language` stage."""

import difflib
from pathlib import Path

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import in_languages, read_text, write_table
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.language.identify import Identifier
from corpusmill.filters.language.stage import Expected, Labelling


def check_kept(job: Job[Expected], out: Path) -> None:
    """A kept language that the model cannot give would silently be missing from the corpus."""
    known = sorted(_identifier(job).languages)
    for language in job.settings.keep:
        if language not in known:
            nearest = known if len(known) <= 12 else difflib.get_close_matches(language, known, n=5, cutoff=0.4)
            raise InputError(
                f"language.keep: the model has no language {language!r}. "
                f"Its {len(known)} languages include {', '.join(nearest or known[:12])}. "
                "Languages go by their ISO 639 codes, such as en for English and zh for Chinese."
            )


def score(job: Job[Labelling], out: Path) -> dict[str, int]:
    texts = read_text(job)
    write_table(out / "scores.parquet", _identifier(job).identify(texts))
    scored = int(in_languages(job, texts, None).sum())
    return all_passed_on(scored)


def _identifier(job: Job[Expected] | Job[Labelling]) -> Identifier:
    (model,) = job.inputs["model"]
    return Identifier(fasttext.load(model, "language.model"), job.settings.count_as)
