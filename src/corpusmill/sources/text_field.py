"""Finding the field that holds a source's text, for a new recipe."""

from itertools import islice
from pathlib import Path

from corpusmill.errors import InputError
from corpusmill.sources.ingest import read_rows
from corpusmill.sources.stage import Reading
from corpusmill.store.external import match_files

_USUAL_NAMES = ("text", "content", "contents", "raw_content", "body", "article", "document", "abstract")
_RECORDS_READ = 100


def find_text_field(pattern: str, base: Path, given: str | None) -> str:
    """The given field, or else the first usual one that has text at the start of the first file."""
    blob = next((blob for blob in match_files(pattern, base) if blob.size), None)
    if blob is None:
        raise InputError(f"--source: no file with any content matches {pattern!r}.")
    problems = []
    for name in [given] if given else _USUAL_NAMES:
        try:
            rows = list(islice(read_rows(blob, Reading("data", text_field=(name,))), _RECORDS_READ))
        except InputError as error:
            problems.append(str(error))
            continue
        found = [row[-1] for row in rows]
        if not rows or None in found or not any(problem and problem.detail for problem in found):
            return name
        problems += [f"{blob.name}:{row[0]}: {row[-1].detail}." for row in rows if row[-1] and row[-1].detail]
    raise InputError(f"{problems[0]} Name the field that holds the text with --text-field.")
