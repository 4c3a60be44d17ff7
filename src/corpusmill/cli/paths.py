"""Folders as people give them on the command line, with a licence or a script among the data."""

import glob
import re
from pathlib import Path

from corpusmill.sources.formats import COMPRESSED, format_of
from corpusmill.store.external import match_local
from corpusmill.text.display import visible

_ENDING = re.compile(rf"\.\w+({COMPRESSED})?$", re.IGNORECASE)


def without_strays(pattern: str, coming: Path | None = None) -> tuple[list[str], str]:
    """A folder or `*` that holds files of no known format, or will hold `coming`, becomes a glob for each ending.

    Also returns a line that says what that leaves out, if anything.
    """
    wide = str(Path(glob.escape(pattern), "**")) if Path(pattern).expanduser().is_dir() else pattern
    wide += "/*" * wide.endswith("**")
    if "://" in pattern or not wide.endswith("*"):
        return [pattern], ""
    names = match_local(wide, Path.cwd())
    others = [name for name in names if not format_of(name)]
    will_hold = coming and coming.resolve().is_relative_to(Path(pattern.partition("*")[0]).expanduser().resolve())
    endings = {found[0] if (found := _ENDING.search(name)) else "" for name in names if format_of(name)}
    if not endings or "" in endings or not (others or will_hold):
        return [pattern], ""
    note = f"Left out {len(others):,} of no known format, such as {visible(others[0])}.\n" if others else ""
    return [wide + ending for ending in sorted(endings)], note
