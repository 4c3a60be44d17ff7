"""From a record's fields to a row: its text, id and URL, and the other fields as JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from corpusmill.sources.records import (
    MAX_DEPTH,
    MAX_RECORD_BYTES,
    Fields,
    NoDocument,
    Records,
    too_deep,
    too_large,
    undecodable,
)
from corpusmill.sources.stage import Reading
from corpusmill.text.display import shortened, visible

Row = tuple[int, bytes, bytes | None, bytes | None, bytes, NoDocument | None]
"""The record's number, text, id, URL and metadata, and why it is no document. All bytes are valid UTF-8."""

_MISSING: Any = object()
_EMPTY = NoDocument("empty_text")
_to_json = msgspec.json.Encoder(enc_hook=lambda value: getattr(value, "isoformat", value.__str__)()).encode


def rows_of(records: Records, reading: Reading) -> Iterator[Row]:
    # This loop runs once per record, so the usual case (top-level strings) calls no Python function.
    id_field, url_field, (text_field, *more_text) = reading.id_field, reading.url_field, reading.text_field
    nested = "." in id_field + url_field
    for number, record in records:
        fields, problem = (record.fields, record) if isinstance(record, NoDocument) else (record, None)
        own_id, url, text = None, None, b""
        try:
            given_id, given_url = fields.get(id_field), fields.get(url_field)
            if nested:
                given_id, given_url = _find(fields, id_field), _find(fields, url_field)
            if given_id is not None:
                own_id = (given_id.encode() if type(given_id) is str else _spelled(given_id)) or None
            if type(given_url) is str:
                url = given_url.encode() or None
            if problem is None:
                kind = None if more_text else type(fields.get(text_field))
                if kind is str:
                    text = fields.pop(text_field).encode()
                elif kind is bytes:
                    text = fields.pop(text_field)
                else:
                    text = _joined_text(fields, reading.text_field).encode()
                if not text or text.isspace():
                    text, problem = b"", _EMPTY
            fields.pop(id_field, None)
            if url or not given_url:
                fields.pop(url_field, None)
            metadata = _to_json(fields)
            if len(text) + len(metadata) > MAX_RECORD_BYTES:
                raise too_large()
            if len(metadata) > 2 * MAX_DEPTH and _is_too_deep(fields, metadata):
                raise too_deep()
        except (NoDocument, UnicodeError, RecursionError) as error:
            yield number, b"", own_id, url, b"{}", _explained(error, reading.encoding)
        else:
            yield number, text, own_id, url, metadata, problem


def _find(node: Any, path: str, *, remove: bool = False, default: Any = None) -> Any:
    """The value at `a.b`. In a list, a number picks one item and a name looks in every item."""
    head, _, rest = path.partition(".")
    if isinstance(node, dict):
        if path in node:
            return node.pop(path) if remove else node[path]
        if rest and head in node:
            return None if node[head] is None else _find(node[head], rest, remove=remove, default=default)
    elif isinstance(node, list) and not head.isdecimal():
        found = [_find(item, path, remove=remove, default=_MISSING) for item in node]
        if (present := [value for value in found if value is not _MISSING]) or not node:
            return present
    elif isinstance(node, list) and int(head) < len(node):
        return _find(node[int(head)], rest, remove=remove, default=default) if rest else node[int(head)]
    return default


def _joined_text(fields: Fields, paths: tuple[str, ...]) -> str:
    names, pieces = list(fields), []
    for path in dict.fromkeys(paths):
        value = _find(fields, path, remove=True, default=_MISSING)
        if value is _MISSING:
            present = visible(shortened(", ".join(names), 200)) or "none"
            raise NoDocument("missing_text", f"it has no field {path!r}; set `text_field` (its fields: {present})")
        pieces += _strings(value, path, among_others=len(paths) > 1)
    return "\n".join(pieces)


def _strings(value: object, path: str, *, among_others: bool) -> list[str]:
    match value:
        case None | "":
            return []
        case str():
            return [value]
        case bytes():
            return [value.decode()]
        case list():
            return [piece for item in value for piece in _strings(item, path, among_others=True)]
        case int() | float() if among_others:  # such as a benchmark's answer
            return [str(value)]
        case dict():
            inner = visible(shortened(", ".join(f"{path}.{key}" for key in value), 200))
            raise NoDocument("text_not_string", f"{path!r} is an object; set `text_field` (it holds: {inner})")
    raise NoDocument("text_not_string", f"{path!r} holds a value of type {type(value).__name__}, not text")


def _spelled(value: object) -> bytes:
    """An id that is not a string. pandas turns whole numbers into floats when one is missing."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return b"%d" % value
    if type(value) is bytes:
        return value.decode(errors="backslashreplace").encode()
    spelled = _to_json(value)
    return b"" if spelled == b"null" else spelled.strip(b'"')


def _is_too_deep(fields: Fields, as_json: bytes) -> bool:
    if as_json.count(b"[") + as_json.count(b"{") <= MAX_DEPTH:
        return False
    level: list[Any] = [fields]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True


def _explained(error: Exception, encoding: str) -> NoDocument:
    if isinstance(error, NoDocument):
        return NoDocument(error.reason, error.detail)  # without its traceback, which holds the whole record
    if isinstance(error, RecursionError):
        return too_deep()
    if isinstance(error, UnicodeEncodeError) and not "\udc80" <= (half := error.object[error.start]) <= "\udcff":
        return NoDocument("invalid_encoding", f"it holds the lone surrogate {visible(half)}, which is half a character")
    return undecodable(encoding)
