"""A run with no recipe file, for commands that look at any files."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.run import Run


@contextmanager
def temporary_run(sections: Mapping[str, Any]) -> Iterator[Run]:
    """Its store is deleted when the block ends."""
    with tempfile.TemporaryDirectory(prefix="corpusmill-audit-") as folder:
        recipe_file = Path(folder, "audit")
        recipe_file.write_text("name: audit")
        yield Run.start(recipe_file, RunOptions(overrides=dict(sections)))
