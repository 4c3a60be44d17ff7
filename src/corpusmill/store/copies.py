"""This machine's copies of remote files. Each is fetched once, and the least used go when the folder is full."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

FOLDER_VARIABLE = "CORPUSMILL_SCRATCH"
SIZE_VARIABLE = "CORPUSMILL_SCRATCH_GB"
_GRACE_SECONDS = 60  # for readers that are no job, such as a report


def scratch_folder(purpose: str) -> Path:
    folder = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("corpusmill")) / purpose
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def local_copy(digest: str, name: str, fetch: Callable[[Path], object]) -> Path:
    """The file with this digest. `fetch` is called only if no process on this machine has got it yet."""
    target = scratch_folder("copies") / digest / name
    while True:
        with suppress(FileNotFoundError):
            os.utime(target.parent)
            if target.exists():
                return target
        target.parent.mkdir(exist_ok=True)
        with (target.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                with tempfile.TemporaryDirectory(dir=target.parent) as private:
                    fetch(Path(private, name))
                    with Path(private, name).open("rb") as file:
                        os.fsync(file.fileno())  # It is checked only now, so a power cut must not spoil it.
                    Path(private, name).replace(target)


@contextmanager
def private_folder() -> Iterator[Path]:
    """Room for a job's output. While it exists, every copy that was asked for since it was made is kept."""
    with tempfile.TemporaryDirectory(f".{time.time_ns()}", dir=scratch_folder("jobs")) as private:
        holder = os.open(private, os.O_RDONLY)
        try:
            fcntl.flock(holder, fcntl.LOCK_SH)
            yield Path(private)
        finally:
            os.close(holder)
    _make_room()


def _make_room() -> None:
    """It looks at every copy, so the jobs of one machine take turns at it."""
    turn = scratch_folder("") / "swept"
    if turn.exists() and abs(time.time() - turn.stat().st_mtime) < _GRACE_SECONDS / 6:
        return
    turn.touch()
    needed_since = min(_job_starts(), default=time.time()) - _GRACE_SECONDS
    copies = []
    for folder in scratch_folder("copies").iterdir():
        with suppress(FileNotFoundError):
            copies.append((folder.stat().st_mtime, sum(file.stat().st_size for file in folder.iterdir()), folder))
    excess = sum(size for _, size, _ in copies) - float(os.environ.get(SIZE_VARIABLE) or 20) * 1e9
    for used, size, folder in sorted(copies):
        if excess <= 0 or used >= needed_since:
            break
        shutil.rmtree(folder, ignore_errors=True)
        excess -= size


def _job_starts() -> Iterator[float]:
    """Of the jobs that are running. What killed ones left behind is removed."""
    for folder in scratch_folder("jobs").iterdir():
        started = int(folder.suffix[1:]) / 1e9
        if started > time.time() - _GRACE_SECONDS or _is_held(folder):
            yield started
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _is_held(folder: Path) -> bool:
    try:
        holder = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(holder)
    return False
