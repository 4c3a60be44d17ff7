"""What a repair is. Each module here defines some, and `cleaner` puts them in order."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Repair:
    name: str
    sign: str
    """An RE2 pattern that every text which `fix` would change contains. Other texts never reach `fix`."""
    fix: Callable[[str], str]
    unless: tuple[str, ...] = ()
    """RE2 patterns that mark a text as one to leave alone."""


class NestedTooDeeply(Exception):
    """The text's markup is nested beyond anything that people write, and undoing it would take unbounded time."""
