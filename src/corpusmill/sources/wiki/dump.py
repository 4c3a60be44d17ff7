"""MediaWiki XML dumps, and files of bare wikitext."""

import io
import re
from collections.abc import Collection
from urllib.parse import quote
from xml.parsers import expat

from corpusmill.sources.plain import whole_text
from corpusmill.sources.records import MAX_RECORD_BYTES, Fields, NoDocument, Records, Unreadable, too_large
from corpusmill.sources.stage import Reading
from corpusmill.sources.wiki.wikitext import plain_text

_REDIRECT = re.compile(r"\s*#(redirect|重定向|重新導向)", re.IGNORECASE)
_FILE_AND_CATEGORY_KEYS = ("6", "14")
_MAX_XML_DEPTH = 20


def read_wikitext(file: io.BufferedReader, reading: Reading) -> Records:
    yield 1, _article(whole_text(file, reading), {}, ())


def read_dump(file: io.BufferedReader, reading: Reading) -> Records:
    dump = _Dump()
    while True:
        block = file.read(1 << 18)
        try:
            dump.parser.Parse(block, not block)
        except (expat.ExpatError, ValueError) as error:
            raise Unreadable(f"it is cut short or is not well-formed XML: {error}") from error
        for line, page in dump.pages:
            yield line, _record(page, dump)
        dump.pages.clear()
        if not block:
            return


def _record(page: dict[str, str], dump: "_Dump") -> Fields | NoDocument:
    title = page.get("title", "")
    url = dump.base and f"{dump.base.rpartition('/')[0]}/{quote(title.replace(' ', '_'), safe='/:(),')}"
    fields = {"id": page.get("id"), "url": url, "title": title, "date": page.get("revision/timestamp")}
    if page.get("ns", "0") != "0":
        return NoDocument("not_article", f"it is in namespace {page['ns']}", fields)
    if "redirect" in page:
        return NoDocument("redirect", None, fields)
    return _article(page.get("revision/text", ""), fields, dump.hidden_namespaces)


def _article(wikitext: str, fields: Fields, hidden_namespaces: Collection[str]) -> Fields | NoDocument:
    if _REDIRECT.match(wikitext):
        return NoDocument("redirect", None, fields)
    try:
        return fields | {"text": plain_text(wikitext, hidden_namespaces, fields.get("title", ""))}
    except NoDocument as problem:
        return NoDocument(problem.reason, problem.detail, fields)


class _Dump:
    """Collects each page's values by their path below `<page>`. Of several revisions, the last stays."""

    def __init__(self) -> None:
        self.pages: list[tuple[int, dict[str, str]]] = []
        self.base = ""
        self.hidden_namespaces: set[str] = set()
        self._path: list[str] = []
        self._page: dict[str, str] = {}
        self._pieces: list[str] = []
        self._line = self._size = 0
        self._key: str | None = None
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._path.append(name)
        if self._path[0] != "mediawiki" or len(self._path) > _MAX_XML_DEPTH:
            raise Unreadable(f"line {self.parser.CurrentLineNumber}: a MediaWiki dump has no <{name}> there")
        self._pieces, self._size, self._key = [], 0, attributes.get("key")
        if name == "page":
            self._line, self._page = self.parser.CurrentLineNumber, {}

    def _text(self, text: str) -> None:
        self._pieces.append(text)
        self._size += len(text)
        if self._size > MAX_RECORD_BYTES:
            raise Unreadable(f"line {self._line}: {too_large().detail}")

    def _end(self, name: str) -> None:
        text, self._pieces = "".join(self._pieces), []
        match self._path:
            case [_, "page"]:
                self.pages.append((self._line, self._page))
            case [_, "page", *below]:
                self._page["/".join(below)] = text
            case [_, "siteinfo", "base"]:
                self.base = text
            case [_, "siteinfo", _, "namespace"] if self._key in _FILE_AND_CATEGORY_KEYS:
                self.hidden_namespaces.add(text.casefold())
        self._path.pop()
