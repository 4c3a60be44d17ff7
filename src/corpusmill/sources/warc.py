"""Web archives: WARC, which holds pages as they were served, and WET, which holds their text."""

import io
import re

from fastwarc.warc import ArchiveIterator, WarcRecord
from resiliparse.parse.encoding import map_encoding_to_html5

from corpusmill.sources.pages import decoded, page_fields
from corpusmill.sources.records import MAX_RECORD_BYTES, Fields, NoDocument, Records, Unreadable, too_large
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import read_bounded

_BOOKKEEPING = ("warcinfo", "request", "metadata")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_MARKUP = re.compile(rb"[\s\xef\xbb\xbf]*<[!?a-zA-Z]")
_KEPT_HEADERS = {
    "id": "WARC-Record-ID",
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "truncated": "WARC-Truncated",
    "content_language": "WARC-Identified-Content-Language",
}


def read_warc(file: io.BufferedReader, reading: Reading) -> Records:
    for number, record in enumerate(ArchiveIterator(file, parse_http=False, stream_detect=False), 1):
        block = _block(record, number)
        known = {name: value for name, header in _KEPT_HEADERS.items() if (value := record.headers.get(header))}
        known["url"] = known.get("url", "").strip("<>")  # wget writes the brackets of the 1.0 grammar
        if record.headers.get("WARC-Type") in _BOOKKEEPING or known["url"].startswith("metadata:"):  # wget's own log
            continue
        content = too_large() if block is None else _content(record, block)
        if isinstance(content, NoDocument):
            yield number, NoDocument(content.reason, content.detail, known)
        else:
            yield number, content | known


def _block(record: WarcRecord, number: int) -> bytes | None:
    """None if it is too large. FastWARC does not notice a record that is cut short, so that is checked here."""
    if not str(record.headers.get("Content-Length")).isdecimal() or "\n" in "".join(record.headers.values()):
        raise Unreadable(
            f"record {number} has a broken header: the file is cut short, or its CRLF line ends were converted"
        )
    block = record.reader.read() if record.content_length <= MAX_RECORD_BYTES else None
    if (record.reader.consume() if block is None else len(block)) != record.content_length:
        raise Unreadable(f"it is cut short in record {number}")
    return block


def _content(record: WarcRecord, block: bytes) -> Fields | NoDocument:
    kind = record.headers.get("WARC-Type")
    if kind not in ("response", "resource", "conversion"):
        return NoDocument("not_text", f"it is a {kind} record")
    if not record.is_http:
        return _payload(block, record.headers.get("Content-Type") or "text/plain", None)
    # Some crawlers store a page decoded, yet keep the headers that call it chunked or compressed.
    is_decoded = _MARKUP.match(block, block.find(b"\r\n\r\n"))
    try:
        record.set_bytes_content(block)
        record.parse_http(auto_decode="none" if is_decoded else "all", quirks_mode=True, strict_mode=False)
        status = record.http_headers.status_code or 200
        if status >= 300:
            return NoDocument("redirect" if status < 400 else "http_error", f"its HTTP status is {status}")
        body = read_bounded(record.reader.read)
    except OSError as error:  # The archive is sound: this is what the server sent.
        return NoDocument("http_error", f"its response cannot be decoded: {error}")
    media_type = record.http_content_type or record.headers.get("WARC-Identified-Payload-Type") or "text/html"
    return _payload(body, media_type, map_encoding_to_html5(record.http_charset or "", fallback_utf8=False))


def _payload(body: bytes, content_type: str, charset: str | None) -> Fields | NoDocument:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type in _HTML_TYPES:
        return page_fields(body, charset)
    if media_type == "text/plain":
        return {"text": decoded(body, charset)}
    return NoDocument("not_text", f"its type is {media_type}")
