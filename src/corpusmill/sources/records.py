"""What readers yield, and the limits that they share."""

from collections.abc import Iterator
from typing import Any

MAX_RECORD_BYTES = 128_000_000
MAX_DEPTH = 200

REJECTIONS = frozenset(
    ("invalid_encoding", "invalid_json", "malformed_record", "missing_text", "text_not_string", "too_large", "too_deep")
)
"""The reasons that mean a damaged record. The others mean a sound record that is no document."""

Fields = dict[str, Any]
"""A reader may give the text as bytes, once it has checked that they are UTF-8."""


class NoDocument(Exception):
    """Why a record goes to the ledger and no further. `fields` is what could be read of it."""

    def __init__(self, reason: str, detail: str | None = None, fields: Fields | None = None) -> None:
        self.reason, self.detail, self.fields = reason, detail, fields or {}


class Unreadable(Exception):
    """A fault after which the rest of the file cannot be trusted. The caller adds the file's name."""


Records = Iterator[tuple[int, Fields | NoDocument]]
"""Each record with its line, or with its position from 1 in a format that has no lines."""


def too_large() -> NoDocument:
    return NoDocument("too_large", f"it is over the limit of {MAX_RECORD_BYTES / 1e6:g} MB for one record")


def too_deep() -> NoDocument:
    return NoDocument("too_deep", f"it is nested more than {MAX_DEPTH} levels deep")


def undecodable(encoding: str) -> NoDocument:
    return NoDocument(
        "invalid_encoding", f"it is not valid {encoding}; if the file has another encoding, set `encoding`"
    )
