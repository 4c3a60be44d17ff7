"""CSV and TSV with a header, as spreadsheets save them."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from corpusmill.sources.plain import numbered_lines
from corpusmill.sources.records import MAX_RECORD_BYTES, Fields, NoDocument, Records, Unreadable, undecodable
from corpusmill.sources.stage import Reading
from corpusmill.text.display import shortened

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
_HEADER_WITHIN_LINES = 50

Lines = Iterator[tuple[int, str]]


class _Header(NamedTuple):
    line: int
    cells: list[str]
    separator: str
    padded: bool
    """Whether a space follows each separator."""


def read_delimited(file: io.BufferedReader, reading: Reading) -> Records:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = numbered_lines(file, reading)
    top = list(islice(lines, _HEADER_WITHIN_LINES))
    if all(line.isspace() for _, line in top) and len(top) < _HEADER_WITHIN_LINES:
        return
    header = _find_header(top, reading)
    names = _column_names(header, reading)
    for number, cells in _rows(chain(top[header.line :], lines), header):
        if isinstance(cells, NoDocument):
            yield number, cells
        elif any(map(str.strip, cells)) and cells != header.cells:  # Files that were joined repeat the header.
            yield number, _record(names, cells)


def _find_header(top: list[tuple[int, str]], reading: Reading) -> _Header:
    """The first line that names the text columns. That also settles the separator, and skips a title above it."""
    wanted = {field.casefold() for field in reading.text_field}
    tables: set[tuple[str, int]] = set()
    for number, line in top:
        candidates = []
        for separator in _SEPARATORS[str(reading.format)]:
            padded = line.count(separator) == line.count(f"{separator} ") > 0
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=padded), [])
            filled = [cell.strip().casefold() for cell in cells if cell.strip()]
            if wanted <= set(filled) and (separator, len(cells)) not in tables:
                candidates.append(_Header(number, cells, separator, padded))
            # A title is no full row of cells. Below one, a row that holds the name, such as "article", is data.
            if len(filled) >= max(len(cells) - 1, 3):
                tables.add((separator, len(cells)))
        if candidates:
            return max(candidates, key=lambda header: len(header.cells))
    first = next((line.strip() for _, line in top if not line.isspace()), "")
    if any("\udc80" <= character <= "\udcff" for character in first):
        raise Unreadable(str(undecodable(reading.encoding).detail))
    names = " and ".join(map(repr, reading.text_field))
    raise Unreadable(
        f"none of its first {_HEADER_WITHIN_LINES} lines is a header with {names}. "
        f"Set `text_field` to the column that holds the text. The file starts: {shortened(first, 200)}"
    )


def _column_names(header: _Header, reading: Reading) -> list[str]:
    """Distinct names, spelled as the recipe spells those that it uses. An unnamed column is ""."""
    spelling = {field.casefold(): field for field in (reading.id_field, reading.url_field, *reading.text_field)}
    names: list[str] = []
    for position, cell in enumerate(map(str.strip, header.cells), 1):
        name = spelling.get(cell.casefold(), cell)
        if name in names and name in reading.text_field:
            raise Unreadable(f"line {header.line}: more than one column is named {name!r}")
        names.append(f"{name}_{position}" if name and name in names else name)
    while not names[-1]:
        names.pop()
    return names


def _rows(lines: Lines, header: _Header) -> Iterator[tuple[int, list[str] | NoDocument]]:
    """Each row with its first line. A stray quote spoils that line only: the lines that it swallowed are read again."""
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=header.separator, skipinitialspace=header.padded, strict=True):
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error as error:
            (number, line), *swallowed = taken
            again.extendleft(reversed(swallowed))
            taken.clear()
            if header.separator == "\t":  # Most programs write TSV with no quoting, so the quote is part of the text.
                yield number, line.removesuffix("\n").split("\t")
            else:
                yield number, NoDocument("malformed_record", f"its quotes do not pair up: {error}")


def _record(names: list[str], cells: list[str]) -> Fields | NoDocument:
    if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
        return NoDocument("malformed_record", f"it has {len(cells)} cells, and the header has {len(names)}")
    fields = dict(zip(names, cells, strict=False))
    if fields.pop("", None) is not None:
        fields |= {f"column_{i + 1}": cells[i] for i, name in enumerate(names) if not name and cells[i]}
    return fields
