"""Where jobs are computed. Even one worker is a process of its own, so that a native crash has a witness."""

import os
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any, Self

from corpusmill.errors import PassingFault
from corpusmill.pipeline.crashes import Crash
from corpusmill.pipeline.process import Died, WorkerProcess
from corpusmill.pipeline.task import Task
from corpusmill.store.artifacts import Artifact
from corpusmill.store.clients import environment

# Workers are the parallelism, so libraries get one thread each.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_BYTES_WORTH_A_PROCESS = 2_000_000


class Workers:
    """Processes start on first use and last, so that each loads a model once. With a count of 0, jobs run here."""

    def __init__(self, count: int | None = None) -> None:
        self.count = _cores() if count is None else count
        self._processes: dict[int, WorkerProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._processes:
            self._processes.popitem()[1].stop()

    def new_process(self) -> WorkerProcess:
        return WorkerProcess(environment() | dict.fromkeys(_ONE_THREAD, "1") | {"CORPUSMILL_WORKERS": str(self.count)})

    def compute(self, tasks: Sequence[Task]) -> Iterator[tuple[Artifact, float]]:
        """Each artifact as it comes, with the CPU seconds that another process spent on it."""
        if not self.count:
            yield from ((task.compute(), 0) for task in tasks)
            return
        waiting = sorted(tasks, key=lambda task: task.input_bytes)
        # Lone and small jobs all go to the first process, so that the others need not import what they use.
        slots = range(min(self.count, 1 + sum(task.input_bytes for task in tasks) // _BYTES_WORTH_A_PROCESS))
        busy: dict[int, Task] = {}
        try:
            while waiting or busy:
                for slot in slots:
                    if waiting and slot not in busy:
                        busy[slot] = waiting.pop()
                        if slot not in self._processes:
                            self._processes[slot] = self.new_process()
                        self._processes[slot].start(busy[slot].compute)
                ready: list[Any] = wait([self._processes[slot].connection for slot in busy])
                for slot in [slot for slot in busy if self._processes[slot].connection in ready]:
                    if outcome := self._processes[slot].receive():
                        del busy[slot]
                        yield outcome.value, outcome.cpu_seconds
        except Died as death:
            if death.was_killed:
                raise PassingFault(
                    f"The process at work on {busy[slot]} was ended by {death}. If it ran out of memory, "
                    "use fewer workers or a lower `ingest.shard_mb`."
                ) from None
            raise Crash(busy[slot], str(death)) from None
        finally:
            for slot in busy.keys() & self._processes.keys():
                self._processes.pop(slot).stop()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
