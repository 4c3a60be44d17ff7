"""A store on S3. There is no rename, so the files go first, and a manifest that only one writer can create commits."""

import json
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from corpusmill.errors import InputError, PassingFault
from corpusmill.store.base import CLAIM, FORMAT, MANIFEST, MARKER, A, B, Store
from corpusmill.store.blob import Blob, Damaged, digest_of
from corpusmill.store.clients import client, reaching
from corpusmill.store.copies import private_folder
from corpusmill.store.remote import RemoteBlob

_REQUESTS_AT_ONCE = 10
_LEASE = timedelta(minutes=3)
_SECONDS_BETWEEN_UPLOADS = 10


class BucketStore(Store):
    def create(self) -> None:
        marker = json.dumps({"format": FORMAT})
        try:
            overwrites = self._create(MARKER, marker) and self._create(MARKER, marker)
        except FileNotFoundError:
            raise InputError(f"store: the bucket of {self.root} does not exist. Create it first.") from None
        if overwrites:
            self.remove(MARKER)
            raise InputError(
                f"store: the server of {self.root} ignores `If-None-Match`, so two runs could claim one version."
            )

    def each(self, function: Callable[[A], B], items: Iterable[A]) -> list[B]:
        threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            calls = [threads.submit(copy_context().run, function, item) for item in items]
            return [call.result() for call in calls]
        finally:
            threads.shutdown(cancel_futures=True)

    def is_committed(self, name: str) -> bool:
        return MANIFEST in self.sizes(name)

    def blob(self, folder: str, file: str, digest: str, size: int) -> Blob:
        return RemoteBlob(file, self.location(f"{folder}/{file}"), digest, size)

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), self._s3() as s3:
            return bytes(s3.cat_file(self.location(name)))
        return None

    def write(self, name: str, content: str) -> None:
        with self._s3() as s3:
            s3.pipe_file(self.location(name), content.encode())

    def children(self, name: str) -> list[str]:
        return sorted(self._listing(name))

    def sizes(self, name: str) -> dict[str, int]:
        return {child: entry["size"] for child, entry in self._listing(name).items() if entry["type"] == "file"}

    def total_size(self, name: str) -> int:
        return sum(entry["size"] for entry in self._objects(name).values())

    def modified(self, name: str) -> datetime:
        return max((entry["LastModified"] for entry in self._objects(name).values()), default=datetime.now(UTC))

    def remove(self, name: str) -> None:
        objects = list(self._objects(name))
        manifests = [key for key in objects if key.endswith(f"{name}/{MANIFEST}")]
        claims = [key for key in objects if key.endswith(f"{name}/{CLAIM}")]
        with self._s3() as s3:
            # Without its manifest the folder is gone at once, and while it has its claim `gc` finds what is left.
            for keys in (manifests, set(objects) - {*manifests, *claims}, claims):
                self.each(s3.rm_file, keys)

    def scratch(self) -> Any:
        return private_folder()

    def commit(self, folder: Path, name: str, manifest: str) -> bool:
        files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
        self.each(lambda file: self._upload(folder / file, f"{name}/{file}"), files)
        return self._create(f"{name}/{MANIFEST}", manifest)

    def assemble(self, files: Mapping[str, Blob], name: str, manifest: str, readme: str | None) -> bool:
        # Writers of the same files may share a name, so a run that was killed here finishes its own version.
        claim = digest_of({relative: blob.digest for relative, blob in files.items()})
        if not self._create(f"{name}/{CLAIM}", claim) and self.read(f"{name}/{CLAIM}") != claim.encode():
            return False
        self.each(lambda relative: self._copy(files[relative], f"{name}/{relative}"), files)
        if readme:
            self._create(f"{name}/README.md", readme)
        return self._create(f"{name}/{MANIFEST}", manifest)

    @contextmanager
    def in_use(self, *, alone: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Each side writes its lease before it looks for the other's, so at least one sees the other."""
        own = f"{'alone' if alone else 'shared'}-{uuid.uuid4().hex}"
        renew, release = partial(self.write, f"leases/{own}", ""), partial(self.remove, f"leases/{own}")
        renew()
        try:
            while any(alone or other.startswith("alone") for other in self._leases_beside(own)):
                on_wait()
                on_wait = lambda: None  # noqa: E731
                if alone:
                    release()
                time.sleep(2)
                renew()
            with _repeating(renew, _LEASE.total_seconds() / 6):
                yield
        finally:
            with suppress(PassingFault):  # It lapses by itself.
                release()

    @contextmanager
    def checkpoints(self, name: str) -> Iterator[Path]:
        """Its files are uploaded as they change, since the next try may run on another machine."""
        seen: dict[Path, int] = {}

        def upload_changes() -> None:
            for file in folder.glob("[!.]*"):
                with suppress(FileNotFoundError), private_folder() as private:
                    if seen.get(file) != (version := file.stat().st_mtime_ns):
                        shutil.copyfile(file, private / file.name)  # The job may replace it meanwhile.
                        self._upload(private / file.name, f"checkpoints/{name}/{file.name}")
                        seen[file] = version

        with private_folder() as folder:
            for child in self.children(f"checkpoints/{name}"):
                with self._s3() as s3:
                    s3.get_file(self.location(f"checkpoints/{name}/{child}"), str(folder / child))
            with _repeating(upload_changes, _SECONDS_BETWEEN_UPLOADS):
                yield folder
        self.remove(f"checkpoints/{name}")

    @contextmanager
    def _s3(self) -> Iterator[Any]:
        with reaching(self.root):
            yield client(self.root)

    def _create(self, name: str, content: str) -> bool:
        with self._s3() as s3:
            try:
                s3.pipe_file(self.location(name), content.encode(), mode="create")
            except OSError as error:  # s3fs knows only Amazon's wording of this answer.
                if isinstance(error, FileExistsError) or "PreconditionFailed" in str(error.__cause__):
                    return False
                raise
        return True

    def _upload(self, file: Path, name: str) -> None:
        metadata = {"digest": Blob.of(file).digest}
        with self._s3() as s3:
            s3.put_file(str(file), self.location(name), Metadata=metadata)

    def _copy(self, blob: Blob, name: str) -> None:
        if (isinstance(blob, RemoteBlob) and blob.is_as_written()) or blob.is_intact():
            with suppress(FileNotFoundError), self._s3() as s3:
                s3.cp_file(blob.location, self.location(name))
                return
        raise Damaged(blob.location)

    def _listing(self, name: str) -> dict[str, dict[str, Any]]:
        with suppress(FileNotFoundError), self._s3() as s3:
            entries = s3.ls(self.location(name), detail=True)
            return {child: entry for entry in entries if (child := entry["name"].rpartition("/")[2])}
        return {}

    def _objects(self, name: str) -> dict[str, dict[str, Any]]:
        with suppress(FileNotFoundError), self._s3() as s3:
            return dict(s3.find(self.location(name), detail=True))
        return {}

    def _leases_beside(self, own: str) -> list[str]:
        """Those that have not lapsed, by the server's clock."""
        leases = {name: entry["LastModified"] for name, entry in self._listing("leases").items()}
        now = leases.pop(own)
        self.each(self.remove, [f"leases/{name}" for name, renewed in leases.items() if now - renewed > _LEASE])
        return [name for name, renewed in leases.items() if now - renewed <= _LEASE]


@contextmanager
def _repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            with suppress(PassingFault):
                action()

    thread = threading.Thread(target=copy_context().run, args=(repeat,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
