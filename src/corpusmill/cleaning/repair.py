"""What a repair is. Each module here defines some, and `cleaner` puts them in order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Trigger(NamedTuple):
    """Two characters in a row, each given as the inside of an RE2 class. An empty `first` is any character."""

    first: str
    second: str


@dataclass(frozen=True)
class Repair:
    """A text reaches `fix` through two sieves: the triggers, which are fast, and the sign, which is close."""

    name: str
    triggers: tuple[Trigger, ...]
    sign: str
    """An RE2 pattern."""
    fix: Callable[[str], str]
    """It gets the lines around the triggers, unless the repair needs the whole text."""
    unless: tuple[str, ...] = ()
    """RE2 patterns that, anywhere in a text, mark it as one to leave alone."""
    reads_far: bool = False

    @property
    def needs_whole_text(self) -> bool:
        return self.reads_far or bool(self.unless)


class NestedTooDeeply(Exception):
    """The text's markup is nested beyond anything that people write, and undoing it would take unbounded time."""
