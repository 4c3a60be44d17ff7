"""A store in a folder, where a rename is the commit."""

import errno
import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from corpusmill.errors import InputError
from corpusmill.store.base import FORMAT, MANIFEST, MARKER, SCRATCH, Store
from corpusmill.store.blob import Blob


class FolderStore(Store):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        super().__init__(str(folder))

    def create(self) -> None:
        try:
            if self.read(MARKER) is None:
                self.write(MARKER, json.dumps({"format": FORMAT}))
        except OSError as error:
            raise InputError(f"store: cannot write to {self.root}: {error.strerror}") from error

    def blob(self, folder: str, file: str, digest: str, size: int) -> Blob:
        return Blob(file, self.location(f"{folder}/{file}"), digest, size)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: str) -> None:
        target = self.folder / name
        with self.scratch() as folder:
            (folder / target.name).write_text(content, encoding="utf-8")
            _flush(folder / target.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / target.name).replace(target)

    def children(self, name: str) -> list[str]:
        folder = self.folder / name
        return sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []

    def sizes(self, name: str) -> dict[str, int]:
        with suppress(FileNotFoundError), os.scandir(self.folder / name) as entries:
            return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}
        return {}

    def total_size(self, name: str) -> int:
        statuses = (path.stat() for path in (self.folder / name).rglob("*") if path.is_file())
        return sum(status.st_size for status in statuses if status.st_nlink == 1)  # A link elsewhere keeps the bytes.

    def modified(self, name: str) -> datetime:
        with suppress(FileNotFoundError):
            return datetime.fromtimestamp((self.folder / name).stat().st_mtime, UTC)
        return datetime.now(UTC)

    def remove(self, name: str) -> None:
        """It makes no file or folder, so that it works on a full disk."""
        with self._temporary() as trash, suppress(FileNotFoundError):
            (self.folder / name).rename(trash)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with self._temporary() as folder:
            folder.mkdir()
            yield folder

    def commit(self, folder: Path, name: str, manifest: str, *, durable: bool = False) -> bool:
        """What can be computed again need not be `durable`, that is, on the disk before it is visible."""
        (folder / MANIFEST).write_text(manifest, encoding="utf-8")
        for path in [*folder.rglob("*"), folder]:
            if path.is_file() and (mode := path.stat().st_mode) & 0o222:
                path.chmod(mode & ~0o222)
            if durable:
                _flush(path)
        target = self.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.rename(target)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            (folder / MANIFEST).unlink()
            return False
        if durable:
            _flush(target.parent)
        return True

    def assemble(self, files: Mapping[str, Blob], name: str, manifest: str, readme: str | None) -> bool:
        with self.scratch() as folder:
            for relative, blob in files.items():
                target = folder / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                blob.link_as(target)
            if readme:
                (folder / "README.md").write_text(readme, encoding="utf-8")
            return self.commit(folder, name, manifest, durable=True)

    @contextmanager
    def in_use(self, *, alone: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        with (self.folder / "lock").open("a") as lock:
            mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
            try:
                fcntl.flock(lock, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, mode)
            yield

    @contextmanager
    def checkpoints(self, name: str) -> Iterator[Path]:
        folder = self.folder / "checkpoints" / name
        folder.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder.mkdir(exist_ok=True)
            yield folder
            shutil.rmtree(folder)

    @contextmanager
    def _temporary(self) -> Iterator[Path]:
        """A new name. Whatever has it at the end is removed."""
        path = self.folder / f"{SCRATCH}{uuid.uuid4().hex}"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
        finally:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
