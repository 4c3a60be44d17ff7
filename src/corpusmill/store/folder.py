"""The store's folder. Everything that touches its files goes through here, and no reader sees half a write."""

import errno
import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from corpusmill.errors import InputError
from corpusmill.store.blob import Blob

FORMAT = 1
MANIFEST = "manifest.json"


class Store:
    """Names are relative POSIX paths such as `releases/web/v3`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        if (marker := self.read("format.json")) and (found := json.loads(marker)["format"]) > FORMAT:
            raise InputError(
                f"The store {root} has format {found}, and this corpusmill reads up to {FORMAT}. Upgrade corpusmill."
            )

    def create(self) -> None:
        try:
            if self.read("format.json") is None:
                self.write("format.json", json.dumps({"format": FORMAT}))
        except OSError as error:
            raise InputError(f"store: cannot write to {self.root}: {error.strerror}") from error

    def location(self, name: str) -> str:
        return str(self.root / name)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: str) -> None:
        target = self.root / name
        with self.scratch() as folder:
            (folder / target.name).write_text(content, encoding="utf-8")
            _flush(folder / target.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / target.name).replace(target)

    def sizes(self, name: str) -> dict[str, int]:
        """The size of each file directly in a folder."""
        with os.scandir(self.root / name) as entries:
            return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}

    def total_size(self, name: str) -> int:
        """The bytes that removing a folder would free. A file that is also linked from elsewhere frees none."""
        statuses = (path.stat() for path in (self.root / name).rglob("*") if path.is_file())
        return sum(status.st_size for status in statuses if status.st_nlink == 1)

    def modified(self, name: str) -> datetime:
        return datetime.fromtimestamp((self.root / name).stat().st_mtime, UTC)

    def children(self, name: str) -> list[str]:
        folder = self.root / name
        return sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []

    def remove(self, name: str) -> None:
        with self.scratch() as trash:
            if (self.root / name).exists():
                (self.root / name).rename(trash / "removed")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private, empty folder that `commit` can publish."""
        (self.root / "scratch").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / "scratch") as private:
            folder = Path(private, "out")  # Unlike its parent, it gets the user's usual permissions.
            folder.mkdir()
            yield folder

    @contextmanager
    def in_use(self, *, alone: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Stages share the store; `gc` waits to have it alone. The lock ends with its process."""
        with (self.root / "lock").open("a") as lock:
            mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
            try:
                fcntl.flock(lock, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, mode)
            yield

    @contextmanager
    def checkpoints(self, name: str) -> Iterator[Path]:
        """A folder that stays until the block ends well. One process holds it at a time."""
        folder = self.root / "checkpoints" / name
        folder.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder.mkdir(exist_ok=True)
            yield folder
            shutil.rmtree(folder)

    def commit(self, folder: Path, name: str, manifest: str, *, durable: bool = False) -> bool:
        """Publish a scratch folder whole. False if another writer took the name first.

        What can be computed again need not be `durable`, that is, on the disk before it is visible.
        """
        (folder / MANIFEST).write_text(manifest, encoding="utf-8")
        for path in folder.rglob("*"):
            if path.is_file():
                path.chmod(path.stat().st_mode & ~0o222)
                if durable:
                    _flush(path)
        target = self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.rename(target)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
        return True

    def assemble(self, files: Mapping[str, Blob], name: str, manifest: str, readme: str | None) -> bool:
        """As `commit`, from files that the store already holds. They are linked, so they take no more room."""
        with self.scratch() as folder:
            for relative, blob in files.items():
                target = folder / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                blob.link_as(target)
            if readme:
                (folder / "README.md").write_text(readme, encoding="utf-8")
            return self.commit(folder, name, manifest, durable=True)


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
