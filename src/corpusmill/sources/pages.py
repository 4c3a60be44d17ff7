"""The main text of HTML pages."""

import io
from functools import partial

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import detect_encoding
from resiliparse.parse.html import HTMLTree

from corpusmill.sources.records import MAX_RECORD_BYTES, Fields, NoDocument, Records, too_large
from corpusmill.sources.stage import Reading
from corpusmill.sources.streams import read_bounded

# The extractor's time grows with the square of the depth. Browsers stop nesting at 512.
MAX_ELEMENT_DEPTH = 1000
_TOO_DEEP = ">".join("*" * (MAX_ELEMENT_DEPTH + 1))
_SHORT_TEXT = 200
_SUPERSETS = {"gbk": "gb18030", "big5": "cp950"}  # what browsers read under these labels

_extract = partial(extract_plain_text, alt_texts=False, list_bullets=False)


def read_page(file: io.BufferedReader, reading: Reading) -> Records:
    yield 1, page_fields(read_bounded(file.read), None if reading.encoding == "utf-8" else reading.encoding)


def page_fields(page: bytes, charset: str | None) -> Fields | NoDocument:
    if len(page) > MAX_RECORD_BYTES:
        return too_large()
    html = decoded(page, charset)
    tree = HTMLTree.parse(html)
    if tree.document is None:
        return {"text": ""}
    if page.count(b"<") > MAX_ELEMENT_DEPTH and tree.document.query_selector(_TOO_DEEP):
        return NoDocument("too_deep", f"its elements are nested more than {MAX_ELEMENT_DEPTH} levels deep")
    fields = {"text": main_text(tree), "title": " ".join((tree.title or "").split())}
    link = tree.head and tree.head.query_selector('link[rel="canonical"][href^="http"]')
    return fields | {"url": link.getattr("href")} if link else fields


def main_text(tree: HTMLTree) -> str:
    text = _extract(tree, main_content=True)
    if len(text) < _SHORT_TEXT:
        # A wrapper with a class such as "has-sidebar" makes the extractor take a whole article for boilerplate.
        wider = _extract(tree, skip_elements=["nav", "header", "footer", "aside"])
        if len(wider) > 5 * _SHORT_TEXT or not text.strip():
            text = wider
    return text.strip()


def decoded(page: bytes, charset: str | None) -> str:
    """A web page's text. Its labels count only if it is not UTF-8, since a page that was saved again keeps old ones."""
    try:
        return page.decode("utf-8-sig")
    except UnicodeError:
        charset = charset or detect_encoding(page, from_html_meta=True) or "utf-8"
        return page.decode(_SUPERSETS.get(charset, charset), "replace").removeprefix("\ufeff")
