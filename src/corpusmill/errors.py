"""Failures that need no traceback: their message says all that the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A bad recipe or input file. The message names the file, line or setting, and the fix. It is never retried."""


class GateFailed(Exception):
    """A gate stopped the run. The message is the whole report, and its first line stands alone. It is never retried."""


class PassingFault(Exception):
    """Such as a server that is down or a disk that is full. Another try resumes the work."""


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    """Around the writing of a file or folder that the user named, who can name another."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}") from error
