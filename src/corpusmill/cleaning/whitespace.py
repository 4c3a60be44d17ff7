"""White space in prose. Code and Markdown keep their layout, and every line but the first keeps its indentation."""

import re

from corpusmill.cleaning.characters import ODD_SPACE
from corpusmill.cleaning.context import CODE, MARKDOWN
from corpusmill.cleaning.repair import Repair

_BLANKS = " \t\u3000"
_BLANK_LINES = re.compile("\n\n\n+")
_GAP = re.compile("  +")
_WIDEST_TABLE = 160


def _has_columns(line: str) -> bool:
    return len(line) <= _WIDEST_TABLE and "  " in line.strip()


def _close_gaps(text: str) -> str:
    """Runs of spaces become one, but not where two lines in a row have them: that is a table or a drawing."""
    lines = ["", *text.split("\n"), ""]
    closed = lines.copy()
    for number, line in enumerate(lines):
        if "  " not in line or "=" in line:
            continue
        if not (_has_columns(line) and (_has_columns(lines[number - 1]) or _has_columns(lines[number + 1]))):
            words = line.lstrip()
            closed[number] = line[: len(line) - len(words)] + _GAP.sub(" ", words)
    return "\n".join(closed[1:-1])


def _trim_lines(text: str) -> str:
    return "\n".join([line.rstrip(_BLANKS) for line in text.split("\n")])


def _trim_blank_lines(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", text).lstrip(" \t\n").rstrip()


# An odd space is a sign too, since it will be a plain one by the time that these repairs run.
_SPACE = f"(?: |{ODD_SPACE})"
_LAID_OUT = (CODE, MARKDOWN)
REPAIRS = (
    Repair("whitespace", rf"\S{_SPACE}{{2,}}\S", _close_gaps, _LAID_OUT),
    Repair("whitespace", rf"(?:[{_BLANKS}]|{ODD_SPACE})\r?\n", _trim_lines, _LAID_OUT),
    Repair("whitespace", rf"^\s|[\s{_BLANKS}]$|\n(?:[ \r]*\n){{2}}", _trim_blank_lines, _LAID_OUT),
)
