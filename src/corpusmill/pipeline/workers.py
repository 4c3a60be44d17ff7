"""Where jobs are computed: in a pool of processes, or here when starting one would cost more than it saves."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from logging.handlers import QueueHandler, QueueListener
from typing import Self

from corpusmill.pipeline.task import Task
from corpusmill.store.artifacts import Artifact

log = logging.getLogger("corpusmill")

# Workers are the parallelism, so libraries get one thread each.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_BYTES_WORTH_A_POOL = 2_000_000


class Workers:
    """The pool starts on first use and lasts, so that each process loads a model once."""

    def __init__(self, count: int | None = None) -> None:
        self.count = _cores() if count is None else count
        self._pool: ProcessPoolExecutor | None = None
        self._logs: QueueListener | None = None

    def __enter__(self) -> Self:
        os.environ.update(dict.fromkeys(_ONE_THREAD, "1"), CORPUSMILL_WORKERS=str(self.count))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._pool and self._logs:
            if error_type:
                # Jobs publish atomically, so one that is cut short loses nothing.
                for process in self._pool._processes.values():
                    process.terminate()
            self._pool.shutdown(cancel_futures=True)
            if not error_type:
                self._logs.stop()

    def compute(self, tasks: Sequence[Task]) -> Iterator[tuple[Artifact, float]]:
        """Each artifact as it comes, with the CPU seconds that another process spent on it."""
        if min(self.count, len(tasks)) < 2 or sum(task.input_bytes for task in tasks) < _BYTES_WORTH_A_POOL:
            yield from ((task.compute(), 0) for task in tasks)
            return
        largest_first = sorted(tasks, key=lambda task: -task.input_bytes)
        for future in as_completed([self._started().submit(_timed, task) for task in largest_first]):
            yield future.result()

    def _started(self) -> ProcessPoolExecutor:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            records = context.Queue()
            self._logs = QueueListener(records, *log.handlers)
            self._logs.start()
            self._pool = ProcessPoolExecutor(self.count, context, _prepare_worker, (records,))
        return self._pool


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _timed(task: Task) -> tuple[Artifact, float]:
    started = time.process_time()
    return task.compute(), time.process_time() - started


def _prepare_worker(records: "multiprocessing.Queue[logging.LogRecord]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    log.addHandler(QueueHandler(records))
    log.setLevel(logging.INFO)
    threading.Thread(target=_exit_with_driver, daemon=True).start()


def _exit_with_driver() -> None:
    driver = multiprocessing.parent_process()
    if driver:
        driver.join()
        os._exit(1)
