"""JSON Lines, JSON arrays, and indented objects that follow one another."""

import io
import json
import re
from itertools import chain, count, islice

import msgspec

from corpusmill.sources.records import (
    MAX_RECORD_BYTES,
    Fields,
    NoDocument,
    Records,
    Unreadable,
    too_deep,
    too_large,
    undecodable,
)
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import as_text, utf8_lines

# The name does not tell the layouts apart: C4 and Dolma call their JSON Lines `.json.gz`.
_SPANS_LINES = re.compile(r"\ufeff?\s*(\[\s*[{\]]|\{[ \t]*[\r\n]\s*\")")
_WINDOW_CHARACTERS = 1 << 20
_SPACE = re.compile(r"[ \t\r\n]*")
# Python writes NaN for a missing number, and hand-made files hold raw tabs. msgspec takes neither.
_TOLERANT = json.JSONDecoder(strict=False)


def read_json(file: io.BufferedReader, reading: Reading) -> Records:
    if _SPANS_LINES.match(file.peek()[:4096].decode(reading.encoding, "replace")):
        records = _values(_Window(as_text(file, reading.encoding)))
    else:
        records = _lines(file, reading.encoding)
    start = list(islice(records, 2))
    if len(start) == 1 and (items := _wrapped_items(start[0][1], reading.text_field[0].partition(".")[0])):
        return enumerate(map(_as_record, items), 1)
    return chain(start, records)


def _wrapped_items(whole: Fields | NoDocument, field: str) -> list[object] | None:
    """The records of a file such as `{"version": 2, "data": [...]}`, where just one list can be meant."""
    if isinstance(whole, NoDocument) or field in whole:
        return None
    lists = (value for value in whole.values() if isinstance(value, list) and value)
    meant = [items for items in lists if isinstance(items[0], dict) and field in items[0]]
    return meant[0] if len(meant) == 1 else None


def _lines(file: io.BufferedReader, encoding: str) -> Records:
    decode = msgspec.json.Decoder(dict).decode
    for number, line in enumerate(utf8_lines(file, encoding), 1):
        if line is None:
            yield number, too_large()
            continue
        try:
            yield number, decode(line)
        except (msgspec.DecodeError, ValueError, RecursionError):
            if line.strip():
                yield number, _unusual_line(line, encoding)


def _unusual_line(line: bytes, encoding: str) -> Fields | NoDocument:
    try:
        return _as_record(_TOLERANT.decode(line.decode("utf-8-sig").rstrip()))
    except UnicodeError:
        return undecodable(encoding)
    except json.JSONDecodeError as error:
        return NoDocument("invalid_json", f"it is not JSON at column {error.colno}: {_cause(error)}")
    except ValueError:
        return NoDocument("invalid_json", "it holds a number that is too long to read")
    except RecursionError:
        return too_deep()


def _cause(error: json.JSONDecodeError) -> str:
    """It quotes one character at most, since the ledger is released unmasked."""
    if not error.doc.lstrip().startswith("{"):
        return f"it starts with {error.doc.lstrip()[:1]!r}, and a record starts with '{{'"
    if error.msg == "Extra data":
        return "each record needs a line of its own, ended by LF or CRLF"
    if error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :].startswith(("}", "]")):
        return "a comma stands before a closing bracket"
    return error.msg.removesuffix(" at")


def _as_record(value: object) -> Fields | NoDocument:
    return value if isinstance(value, dict) else NoDocument("malformed_record", "it is JSON, but not an object")


def _values(window: "_Window") -> Records:
    numbers = count(1)
    while window.peek():
        if not window.skip("["):
            yield next(numbers), _as_record(window.value())
            continue
        while not window.skip("]"):
            yield next(numbers), _as_record(window.value())
            if not window.skip(",") and window.peek() != "]":
                raise window.fault("expected a comma or the closing `]`", window.at)


class _Window:
    """The part of a JSON text that is being parsed, so that an array may be larger than memory."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._buffer, self._line = text, "", 1
        self.at = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            self.at = _SPACE.match(self._buffer, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self._buffer) or not self._grow():
                return self._buffer[self.at : self.at + 1]

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = _TOLERANT.raw_decode(self._buffer, self.at)
            except json.JSONDecodeError as error:
                offset = error.pos - self.at
                if not self._grow():
                    raise self.fault(f"invalid JSON: {error.msg.removesuffix(' at')}", self.at + offset) from error
            except ValueError as error:
                raise self.fault("a number is too long to read", self.at) from error
            except RecursionError as error:
                raise self.fault(str(too_deep().detail), self.at) from error
            else:
                # A bare number that the window cuts still parses, so it must be followed by something.
                if end + 2 < len(self._buffer) or not self._grow():
                    self.at = end
                    return value

    def fault(self, problem: str, position: int) -> Unreadable:
        if len(self._buffer) - self.at > MAX_RECORD_BYTES:
            problem += f", or {too_large().detail}"
        line = self._line + self._buffer.count("\n", 0, position)
        return Unreadable(f"line {line}: {problem}")

    def _grow(self) -> bool:
        held = len(self._buffer) - self.at
        if held > MAX_RECORD_BYTES or not (more := self._text.read(max(held, _WINDOW_CHARACTERS))):
            return False
        self._line += self._buffer.count("\n", 0, self.at)
        self._buffer, self.at = self._buffer[self.at :] + more, 0
        return True
