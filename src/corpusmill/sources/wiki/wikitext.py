"""Wikitext to the prose that a reader sees. Converter markup, `-{...}-`, is left for `clean` to resolve."""

import re
from collections.abc import Collection, Iterator

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from corpusmill.sources.records import NoDocument
from corpusmill.sources.wiki.templates import Arguments, superscript, template_for

MAX_WIKITEXT_CHARACTERS = 10_000_000  # MediaWiki saves no page over 2 MB.
MAX_OPEN = 500  # The parser reads to the end of the page for each one that never closes.

# Two noncharacters. One stands where something was left out, so that only punctuation orphaned there is tidied.
_GAP, _HEADING = "\ufdd0", "\ufdd1"
_HIDDEN_NAMESPACES = {
    "file",
    "image",
    "category",
    "文件",
    "檔案",
    "档案",
    "图像",
    "圖像",
    "图片",
    "圖片",
    "分类",
    "分類",
}
_HIDDEN_TAGS = "ref|references|gallery|imagemap|timeline|graph|mapframe|maplink|score|hiero|includeonly|indicator|table"
_VERBATIM_TAGS = "nowiki|pre|source|syntaxhighlight|math|chem|ce"
_BLOCK_TAGS = {"blockquote", "p", "div", "center", "poem", "pre", "ul", "ol"}
_APPENDIX = re.compile(
    r"see also|references?|notes?|footnotes|citations|sources|further reading|external links?|notes and references"
    r"|references and notes|bibliography|works cited|additional references"
    r"|[参參]考(文[献獻]|[资資]料|[来來]源|[书書]目)?|外部([链鏈][接结結]|[连連][接结結])|[参參][见見看阅閱]|[注註][释釋解脚腳]"
    r"|[脚腳][注註]|相[关關][条條]目|延伸[阅閱][读讀]",
    re.IGNORECASE,
)
# No scan goes past the next tag of the same name, so a page of unclosed tags takes linear time.
_COMMENT_OR_TAG = re.compile(
    rf"<(?:!--.*?(?:-->|\Z)|(?:{_HIDDEN_TAGS})\b[^<>]*/>"
    rf"|(?P<name>{_HIDDEN_TAGS}|(?P<verbatim>{_VERBATIM_TAGS}))\b[^<>]*(?<!/)>"
    r"(?:[^<]++|<(?!/?(?P=name)\b))*+</(?P=name)\s*>)",
    re.DOTALL | re.IGNORECASE,
)
# Each has a group that holds the opening, and is empty for the closing.
_PAIRS = (r"(\{\{)|\}\}", r"(\[)|\]", r"(?i)<(?:(?!(?:br|hr|li|dd|dt)\b|[^<>]*/>)([a-z])|/)")
_TABLE_EDGE = re.compile(r"\n[ \t:]*+(\{\||\|\}(?!\})|(?==))")
_EMPHASIS_OR_SWITCH = re.compile(r"'{5}|'''(?!')|''(?!')|__(?:NO|FORCE)?(?:TOC|EDITSECTION|GALLERY|TC|CC|INDEX)__")
_UNUSABLE = re.compile(f"[\ud800-\udfff{_GAP}{_HEADING}]")
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
_PROJECT_PREFIX = re.compile(r"^:?((w|s|q|wikt|wiktionary|commons):)?(:?[a-z]{2}:)?")
_GAPS = rf"{_GAP}[{_GAP} ,;，；、]*+"
_TIDYING = [
    (re.compile(rf" ?[(（][ ,;]*+{_GAPS}[)）]"), _GAP),
    (re.compile(rf"([(（]) *+{_GAPS}"), r"\1"),
    (re.compile(rf"[,;，；、]? ?(?<!{_GAP}){_GAP}++ ?(?=[)）,;，；。]|\.\s)"), ""),
    (re.compile(rf"\n{_GAP}[{_GAP} .,;:。]*+(?=\n)"), ""),
    (re.compile(rf"(?<=[ \n]){_GAP}[{_GAP} ]*+|{_GAP}"), ""),
]


def plain_text(wikitext: str, hidden_namespaces: Collection[str] = (), title: str = "") -> str:
    """`hidden_namespaces` are the site's own words for File and Category, in lower case."""
    if len(wikitext) > MAX_WIKITEXT_CHARACTERS:
        raise NoDocument("too_large", f"it has more than {MAX_WIKITEXT_CHARACTERS:,} characters of wikitext")
    # References and tables are most of a page's markup, and hold most of the mistakes that derail the parser.
    wikitext = _COMMENT_OR_TAG.sub(lambda found: found[0] if found["verbatim"] else "", f"\n{wikitext}\n")
    wikitext = wikitext.replace("\0", "")  # The parser takes it for the end of the page.
    wikitext = _without_tables(wikitext)
    if any(_has_too_many_open(re.findall(pair, wikitext)) for pair in _PAIRS):
        raise NoDocument("too_deep", f"it has more than {MAX_OPEN} templates, links or tags open at once")
    code = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    text = _Renderer({*_HIDDEN_NAMESPACES, *hidden_namespaces}, title).render(code)
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    text = "\n".join(line.rstrip() for line in "\n\n".join(_sections(text)).split("\n"))
    return re.sub(r"\n\n\n+", "\n\n", text).strip()


def _without_tables(wikitext: str) -> str:
    """A heading ends a table too, since a template may hold the table's own end."""
    kept, depth, start = [], 0, 0
    for edge in _TABLE_EDGE.finditer(wikitext):
        if edge[1] == "{|":
            if not depth:
                kept.append(wikitext[start : edge.start() + 1])
            depth += 1
        elif depth:
            depth, start = (depth - 1, edge.end()) if edge[1] else (0, edge.start())
    return "".join(kept if depth else [*kept, wikitext[start:]])


def _has_too_many_open(edges: list[str]) -> bool:
    depth = 0
    for opening in edges if len(edges) > MAX_OPEN else ():
        depth += 1 if opening else -(depth > 0)
        if depth > MAX_OPEN:
            return True
    return False


def _sections(text: str) -> Iterator[str]:
    """Headings and bodies, without the appendices and without headings that have nothing under them."""
    lead, *sections = text.split(_HEADING)
    yield lead
    waiting: dict[str, str] = {}
    appendix_level = None
    for section in sections:
        level, (heading, _, body) = section[:1], section[1:].partition("\n")
        if appendix_level and level > appendix_level:
            continue
        appendix_level = level if _APPENDIX.fullmatch(heading.strip()) else None
        waiting = {above: name for above, name in waiting.items() if above < level} | {level: heading.strip()}
        if body.strip() and not appendix_level:
            yield from (*waiting.values(), body)
            waiting = {}


class _Renderer:
    def __init__(self, hidden_namespaces: set[str], title: str) -> None:
        self._hidden_namespaces, self._title = hidden_namespaces, title

    def render(self, code: Wikicode | None) -> str:
        pieces, after_marker = [], False
        for node in code.nodes if code else ():
            piece = self._node(node)
            pieces.append(piece.lstrip(" ") if after_marker else piece)
            after_marker = type(node) is nodes.Tag and node.wiki_markup is not None
        return "".join(pieces)

    def _node(self, node: nodes.Node) -> str:
        match node:
            case nodes.Text():
                return _EMPHASIS_OR_SWITCH.sub("", node.value)
            case nodes.Wikilink():
                return self._link(node)
            case nodes.Template():
                return self._template(node)
            case nodes.Tag():
                return self._tag(node)
            case nodes.HTMLEntity():
                return _UNUSABLE.sub("", node.normalize())
            case nodes.Heading():
                return f"{_HEADING}{node.level}{self.render(node.title)}"
            case nodes.ExternalLink():
                return self.render(node.title).strip() or _GAP if node.brackets else str(node.url)
        return _GAP

    def _link(self, link: nodes.Wikilink) -> str:
        prefix, colon, _ = str(link.title).strip().partition(":")
        if colon and prefix.strip().casefold() in self._hidden_namespaces:
            return _GAP
        if link.text:
            return self.render(link.text)
        if colon and _LANGUAGE_PREFIX.fullmatch(prefix):
            return _GAP
        return _PROJECT_PREFIX.sub("", self.render(link.title))

    def _template(self, template: nodes.Template) -> str:
        name, colon, first = self.render(template.name).strip().removeprefix("Template:").partition(":")
        name = " ".join(name.replace("_", " ").casefold().split())
        if name == "pagename":
            return self._title or _GAP
        if (show := template_for(name)) is None:
            return _GAP
        given = {str(parameter.name).strip(): self.render(parameter.value).strip() for parameter in template.params}
        numbered = [given[key] for key in sorted(filter(str.isdecimal, given), key=lambda key: (len(key), key))]
        return show(Arguments(name, [first.strip(), *numbered] if colon else numbered, given)) or _GAP

    def _tag(self, tag: nodes.Tag) -> str:
        name = str(tag.tag).strip().lower()
        if name in _HIDDEN_TAGS.split("|"):
            return _GAP
        if name == "br" or (name in ("li", "dd", "dt") and not tag.wiki_markup):
            return f"\n{self.render(tag.contents)}"
        if name == "math":
            return f"${str(tag.contents).strip()}$"
        text = str(tag.contents or "") if name in _VERBATIM_TAGS.split("|") else self.render(tag.contents)
        if name == "sup":
            return superscript(text)
        return f"\n{text}\n" if name in _BLOCK_TAGS else text
