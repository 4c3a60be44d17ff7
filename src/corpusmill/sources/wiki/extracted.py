"""What WikiExtractor writes: `<doc>` blocks, or JSON Lines with `--json`."""

import html
import io
import re

from corpusmill.sources.json_records import read_json
from corpusmill.sources.plain import numbered_lines
from corpusmill.sources.records import MAX_RECORD_BYTES, Fields, NoDocument, Records, Unreadable, too_large
from corpusmill.sources.stage import Reading

# WikiExtractor does not escape quotes in a title, so this is not XML.
_OPENING = re.compile(r'<doc id="(?P<id>[^"]*)"(?: revid="[^"]*")? url="(?P<url>\S*)" title="(?P<title>.*)">\s*')


def read_extracted(file: io.BufferedReader, reading: Reading) -> Records:
    is_json = file.peek()[:64].decode(reading.encoding, "ignore").lstrip("\ufeff \r\n").startswith("{")
    return read_json(file, reading) if is_json else _blocks(file, reading)


def _blocks(file: io.BufferedReader, reading: Reading) -> Records:
    start, size, opened = 0, 0, False
    fields: Fields = {}
    body: list[str] = []
    for number, line in numbered_lines(file, reading):
        if opening := _OPENING.fullmatch(line):
            if start:
                yield start, _unpaired(opened, fields)
            start, size, opened, body = number, 0, True, []
            fields = opening.groupdict() | {"title": html.unescape(opening["title"])}
        elif line.startswith("</doc>") and start:
            yield start, fields | {"text": "".join(body).strip("\n")} if opened else _unpaired(opened, fields)
            start, opened, fields = 0, False, {}
        elif opened:
            body.append(line)
            if (size := size + len(line)) > MAX_RECORD_BYTES:
                raise Unreadable(f"line {start}: {too_large().detail}")
        elif not start and not line.isspace():
            start = number
    if start:
        yield start, _unpaired(opened, fields)


def _unpaired(opened: bool, fields: Fields) -> NoDocument:
    return NoDocument("malformed_record", "it has no closing </doc>" if opened else "it has no opening <doc>", fields)
