"""Telling residue from the same characters where they are meant: in code, in Markdown, and in prose about markup."""

import re
from bisect import bisect
from collections.abc import Callable

import re2

Match = re.Match[str]

HERE = "\N{OBJECT REPLACEMENT CHARACTER}"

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
        r"\bfunction ?\w*\([\w,]*\)\{|\)=>\{",  # minified
        r"\{%-? ?(?:end|if|for|block|set|extends|include)|\\(?:begin|documentclass|section)[{\[]",
    )
)
MARKDOWN = r"(?:^|\n)(?:```|~~~\w|#{1,6} [^\s#]|\| ?:?-{2,}:? ?\|)|\]\((?:http|[#./])"

_QUOTED_CODE = re.compile(r"```.*?(?:```|\Z)|~~~[a-z]*\n.*?(?:\n~~~|\Z)|`[^`\n]{1,200}+`", re.DOTALL)
_NEEDS_NO_SPACE = re.compile(r"[ ,.;:)\n]")
_REACH = 60


def finder(pattern: str) -> Callable[[str], bool]:
    """A test for an RE2 pattern. For a list of words, a set of one is several times faster than Python's `re`."""
    patterns = re2.Set.SearchSet()
    patterns.Add(pattern)
    patterns.Compile()
    return lambda text: bool(patterns.Match(text.encode()))


_has_code_symbols = finder(r"[=\\]|[A-Za-z\d]\(|[a-z]_[a-z]|->|::|&&|[{;]$|^(?:\t|    |>>> |\$ )")


def quoted_code(text: str) -> Callable[[int], bool]:
    """A test for whether a position is inside Markdown's fences or backticks."""
    spans = _QUOTED_CODE.finditer(text) if "`" in text or "~" in text else ()
    edges = [edge for span in spans for edge in span.span()]
    return lambda position: bisect(edges, position) % 2 == 1


def substitute(pattern: re.Pattern[str], replace: Callable[[Match], str | None], text: str) -> str:
    """Replace each match, but for those in quoted code and those for which `replace` gives None."""
    is_quoted = quoted_code(text)
    pieces: list[str] = []
    done = 0
    for found in pattern.finditer(text):
        if is_quoted(found.start()) or (replacement := replace(found)) is None:
            continue
        kept, done = text[done : found.start()], found.end()
        if not replacement and _NEEDS_NO_SPACE.match(text, done):
            kept = kept.removesuffix(" ")
        pieces += kept, replacement
    return "".join([*pieces, text[done:]])


def before(found: Match, reach: int) -> str:
    """What stands before the match on its line."""
    return found.string[max(found.start() - reach, 0) : found.start()].rpartition("\n")[2]


def around(found: Match, reach: int = _REACH) -> str:
    """Both sides of the match, with `HERE` in its place."""
    text, (start, end) = found.string, found.span()
    left, right = text[max(start - reach, 0) : start], text[end : end + reach]
    return left.rpartition("\n")[2] + HERE + right.partition("\n")[0]


def is_among_code(found: Match) -> bool:
    return _has_code_symbols(around(found))
