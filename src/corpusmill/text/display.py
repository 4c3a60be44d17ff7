"""Users' text, made safe to print."""

import difflib
import re
import shlex
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

# Controls drive terminals and forge log lines; bidirectional overrides reorder what stands around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+")


def visible(text: str, *, keep_lines: bool = False) -> str:
    """The text with control characters spelled out as escapes."""
    kept = "\n\t" if keep_lines else ""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], text)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def excerpt(text: str, limit: int) -> str:
    """The start of a text, on one line."""
    return shortened(" ".join(text[: 10 * limit].split()), limit)


def number(value: float | None, is_share: bool = False) -> str:
    if value is None:
        return "missing"
    if is_share:  # Small shares get two significant digits, so that a few hits never read as none.
        return f"{value * 100:.2g}%" if 0 < value < 0.01 else f"{value:.1%}"
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


def suggestion(name: str, known: Collection[str], kind: str = "names") -> str:
    """A sentence for someone who typed a name that is not known."""
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"The {kind} are: {', '.join(known) or 'none'}."


def command(*words: str | Path) -> str:
    """A corpusmill command that can be pasted into a shell in the current folder."""
    here = Path.cwd()
    near = (word.relative_to(here) if isinstance(word, Path) and word.is_relative_to(here) else word for word in words)
    # shlex would also quote every Chinese word.
    return visible(" ".join(w if _PLAIN_WORD.fullmatch(w) else shlex.quote(w) for w in map(str, ["corpusmill", *near])))


def aligned(rows: Sequence[Sequence[object]], *, right: Collection[int] = ()) -> list[str]:
    """Rows as lines whose columns line up in a terminal, where a Chinese character takes two cells."""
    cells = [[visible(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return padding + cell if column in right else cell + padding

    return ["   ".join(padded(column, cell) for column, cell in enumerate(row)).rstrip() for row in cells]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)
