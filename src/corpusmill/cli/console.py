"""Logs and progress bars, on stderr."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from corpusmill.pipeline import engine
from corpusmill.text.display import visible


class _PlainText(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console

    def emit(self, record: logging.LogRecord) -> None:
        self.console.out(visible(record.getMessage(), keep_lines=True), highlight=False)


@contextmanager
def terminal() -> Iterator[engine.Progress]:
    """Show corpusmill's log, under it a bar for the step at work."""
    console = Console(stderr=True)
    log, handler = logging.getLogger("corpusmill"), _PlainText(console)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    disable = not console.is_terminal
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=disable, redirect_stdout=False
    ) as bars:
        bar = bars.add_task("", visible=False)

        def show(step: str, done: int, total: int) -> None:
            if done == 0:
                bars.reset(bar)
            bars.update(bar, description=step, completed=done, total=total, visible=done < total)

        results = os.dup(1)
        os.dup2(2, 1)  # Native libraries print, and stdout is kept for the result.
        try:
            yield show
        finally:
            sys.stdout.flush()
            os.dup2(results, 1)
            os.close(results)
            log.removeHandler(handler)
