"""What a store does, in a folder or in a bucket. Both have one layout, and in both no reader sees half a write."""

import errno
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from corpusmill.errors import InputError, PassingFault
from corpusmill.store.blob import Blob

FORMAT = 1
MARKER = "format.json"
MANIFEST = "manifest.json"
CLAIM = ".claim"
SCRATCH = "scratch/corpusmill-"
"""How the names of temporary things start. `gc` takes nothing else from a folder that may also be the user's."""

A = TypeVar("A")
B = TypeVar("B")


class Store(ABC):
    """Names are relative POSIX paths such as `releases/web/v3`. A folder counts once it has its manifest."""

    def __init__(self, root: str) -> None:
        self.root = root
        marker = self.read(MARKER)
        try:
            found = FORMAT if marker is None else int(json.loads(marker)["format"])
        except (ValueError, LookupError, TypeError):
            raise InputError(f"store: {self.location(MARKER)} is damaged, or is another program's file.") from None
        if found > FORMAT:
            raise InputError(
                f"The store {root} has format {found}, and this corpusmill reads up to {FORMAT}. Upgrade corpusmill."
            )

    def location(self, name: str) -> str:
        return f"{self.root}/{name}"

    def each(self, function: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """For a function that mostly waits for the store."""
        return [function(item) for item in items]

    def is_committed(self, name: str) -> bool:
        """False for a version that is still being written. Where a rename commits, there is no such thing."""
        return True

    @abstractmethod
    def create(self) -> None:
        """Make the store if it is new, and refuse a place that cannot hold one."""

    @abstractmethod
    def blob(self, folder: str, file: str, digest: str, size: int) -> Blob: ...

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def write(self, name: str, content: str) -> None: ...

    @abstractmethod
    def children(self, name: str) -> list[str]: ...

    @abstractmethod
    def sizes(self, name: str) -> dict[str, int]:
        """The size of each file directly in a folder."""

    @abstractmethod
    def total_size(self, name: str) -> int:
        """The bytes that removing a folder would free."""

    @abstractmethod
    def modified(self, name: str) -> datetime: ...

    @abstractmethod
    def remove(self, name: str) -> None: ...

    @abstractmethod
    def scratch(self) -> AbstractContextManager[Path]:
        """A private, empty folder that `commit` can publish."""

    @abstractmethod
    def commit(self, folder: Path, name: str, manifest: str) -> bool:
        """Publish a scratch folder whole. False if another writer took the name first."""

    @abstractmethod
    def assemble(self, files: Mapping[str, Blob], name: str, manifest: str, readme: str | None) -> bool:
        """As `commit`, from files that the store already holds, and so that a power cut cannot undo it."""

    @abstractmethod
    def in_use(
        self, *, alone: bool = False, on_wait: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        """Stages share the store; `gc` waits to have it alone. A process that dies lets go of it."""

    @abstractmethod
    def checkpoints(self, name: str) -> AbstractContextManager[Path]:
        """A folder whose files outlive a kill, and are removed when the block ends well."""


@contextmanager
def needing_room(when: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise PassingFault(
            f"The disk is full, {when}. Nothing is lost: make room, as with `corpusmill gc`, and run again."
        ) from None
