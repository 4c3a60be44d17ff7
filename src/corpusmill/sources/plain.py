"""Text files: one document a file, or one a line."""

import io
from collections.abc import Iterator
from functools import partial

from corpusmill.sources.records import MAX_RECORD_BYTES, Records, Unreadable, too_large
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import as_text, read_bounded


def read_text(file: io.BufferedReader, reading: Reading) -> Records:
    yield 1, {"text": whole_text(file, reading).lstrip("\n").rstrip()}


def read_lines(file: io.BufferedReader, reading: Reading) -> Records:
    for number, line in numbered_lines(file, reading):
        if not line.isspace():
            yield number, {"text": line.removesuffix("\n")}


def whole_text(file: io.BufferedReader, reading: Reading) -> str:
    text = read_bounded(as_text(file, reading.encoding).read)
    if len(text) > MAX_RECORD_BYTES:
        raise Unreadable(f"{too_large().detail}. If each line is a document, set `format: lines`")
    return text


def numbered_lines(file: io.BufferedReader, reading: Reading) -> Iterator[tuple[int, str]]:
    lines = iter(partial(as_text(file, reading.encoding).readline, MAX_RECORD_BYTES + 1), "")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_RECORD_BYTES:
            raise Unreadable(f"line {number}: {too_large().detail}")
        yield number, line
