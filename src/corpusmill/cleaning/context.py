"""Telling residue from the same characters where they are meant: in code, in Markdown, and in prose about markup."""

import re
from bisect import bisect
from collections.abc import Callable

Match = re.Match[str]

CJK = "\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff60\U00020000-\U0003ffff"

# Signs of a whole document's kind, in RE2. They are read before CRLF and no-break spaces are normalised.
_BLANK = r"[ \t\x{a0}]"
_END = r"[ \t\r]*(?:\n|$)"
CODE = "|".join(
    (
        rf"(?:[ -~][:>]|[(\[{{]){_END}\n*(?:\t|{_BLANK}{{2}}){_BLANK}*[!-~]",  # a block opens, and its body is indented
        rf"(?:^|\n)(?:\t|{_BLANK}{{4}})[\t -~]*(?:[=(\[]|return )[\t -~]*[\w)\];:]{_END}",  # an indented statement
        rf"(?:[\w)] ?\{{|[\w\"')\]]\);|\w\(\);| = [!-~]+;){_END}",
        rf"(?:^|\n)(?:(?:from [\w.]+ )?import [\w., ]+{_END}|def \w+\(|#include ?[<\"]|#!/|@@ -\d)",
        r"\{%-? ?(?:end|if|for|block|set|extends|include)|\\(?:begin|documentclass|section)[{\[]",
    )
)
MARKDOWN = r"(?:^|\n)(?:```|~~~\w|#{1,6} [^\s#]|\| ?:?-{2,}:? ?\|)|\]\((?:http|[#./])"

_QUOTED_CODE = re.compile(r"```.*?(?:```|\Z)|~~~[a-z]*\n.*?(?:\n~~~|\Z)|`[^`\n]{1,200}+`", re.DOTALL)
_CODE_SYMBOLS = re.compile(r"[=\\]|[A-Za-z\d]\(|[a-z]_[a-z]|->|::|&&|[{;]$|^(?:\t|    |>>> |\$ )")
_NEEDS_NO_SPACE = re.compile(r"[ ,.;:)\n]")
_REACH = 60


def quoted_code(text: str) -> Callable[[int], bool]:
    """A test for whether a position is inside Markdown's fences or backticks."""
    spans = _QUOTED_CODE.finditer(text) if "`" in text or "~~~" in text else ()
    edges = [edge for span in spans for edge in span.span()]
    return lambda position: bisect(edges, position) % 2 == 1


def substitute(pattern: re.Pattern[str], replace: Callable[[Match], str | None], text: str) -> str:
    """Replace each match, but for those in quoted code and those for which `replace` gives None."""
    is_quoted = quoted_code(text)
    pieces, done = [], 0
    for found in pattern.finditer(text):
        if is_quoted(found.start()) or (replacement := replace(found)) is None:
            continue
        kept, done = text[done : found.start()], found.end()
        if not replacement and _NEEDS_NO_SPACE.match(text, done):
            kept = kept.removesuffix(" ")
        pieces += kept, replacement
    return "".join([*pieces, text[done:]])


def before(found: Match, reach: int = _REACH) -> str:
    """What stands before the match on its line."""
    return found.string[max(found.start() - reach, 0) : found.start()].rpartition("\n")[2]


def after(found: Match, reach: int = _REACH) -> str:
    """What stands after the match on its line."""
    return found.string[found.end() : found.end() + reach].partition("\n")[0]


def around(found: Match, reach: int = _REACH) -> str:
    """Both sides of the match, with a mark in its place."""
    return f"{before(found, reach)}\N{OBJECT REPLACEMENT CHARACTER}{after(found, reach)}"


def is_among_code(found: Match) -> bool:
    return _CODE_SYMBOLS.search(around(found)) is not None
