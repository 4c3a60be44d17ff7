"""The formats, and the file names that imply them. Adding one takes a reader and a line here."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    """`module:function` in this package. It takes the file and a `Reading`, and yields numbered records."""
    ending: str | None
    """A pattern for how the names of such files end, before any compression suffix."""
    has_fields: bool = False
    """Whether the user's own field names apply. The other readers give `text`, `id` and `url`."""
    is_one_record: bool = False


FORMATS = {
    "jsonl": Format("json_records:read_json", r"\.(jsonl|ndjson|jsonlines)", has_fields=True),
    "json": Format("json_records:read_json", r"\.json", has_fields=True),
    "parquet": Format("parquet:read_parquet", r"\.(parquet|pq)", has_fields=True),
    "csv": Format("delimited:read_delimited", r"\.csv", has_fields=True),
    "tsv": Format("delimited:read_delimited", r"\.(tsv|tab)", has_fields=True),
    "wet": Format("warc:read_warc", r"\.wet"),
    "warc": Format("warc:read_warc", r"\.warc(\.txt)?"),
    "html": Format("pages:read_page", r"\.(html?|xhtml)", is_one_record=True),
    "text": Format("plain:read_text", r"\.(txt|text)", is_one_record=True),
    "markdown": Format("plain:read_text", r"\.(md|markdown)", is_one_record=True),
    "lines": Format("plain:read_lines", None),
    "mediawiki": Format("wiki.dump:read_dump", r"\.xml(-p\d+p\d+)?"),
    "wikitext": Format("wiki.dump:read_wikitext", r"\.(wiki|wikitext|mediawiki)", is_one_record=True),
    "wikiextractor": Format("wiki.extracted:read_extracted", r"(^|/)wiki_\d+"),
}
_ENDINGS = "|".join(f"(?P<{name}>{format.ending})" for name, format in FORMATS.items() if format.ending)
COMPRESSED = r"\.(?:gz|bz2|xz|zstd?)"
_NAME = re.compile(rf"(?:{_ENDINGS})(?:{COMPRESSED})?$", re.IGNORECASE)


def is_compressed(name: str) -> bool:
    return bool(re.search(rf"{COMPRESSED}$", name, re.IGNORECASE))


def format_of(name: str) -> str | None:
    found = _NAME.search(name)
    return found.lastgroup if found else None
