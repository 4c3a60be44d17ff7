"""A worker process: it calls what it is sent, and sends back its log and the outcome.

It is a plain subprocess, because `multiprocessing` would import the driver's main module, which may be Airflow.
"""

import faulthandler
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

log = logging.getLogger("corpusmill")


class Died(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(signal.Signals(-status).name if status < 0 else f"exit status {status}")
        self.was_killed = -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Outcome:
    value: Any
    cpu_seconds: float


class WorkerProcess:
    def __init__(self, environment: Mapping[str, str]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())],
                env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=2,  # Native libraries print, and stdout is kept for the result.
                pass_fds=[theirs.fileno()],
            )
        self.connection = Connection(ours.detach())

    def start(self, call: Callable[[], object]) -> None:
        try:
            self.connection.send(call)
        except ConnectionError:
            raise Died(self._process.wait()) from None

    def receive(self) -> Outcome | None:
        """Wait for the next message. A line of its log is passed on, and an exception is raised here."""
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            raise Died(self._process.wait()) from None
        if isinstance(message, Outcome):
            return message
        if isinstance(message, Exception):
            raise message
        log.log(message[0], "%s", message[1])
        return None

    def stop(self) -> None:
        """Jobs publish atomically, so one that is cut short loses nothing."""
        self._process.kill()
        self._process.wait()
        self.connection.close()


class _ToDriver(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        self.connection.send((record.levelno, record.getMessage()))


def serve(connection: Connection, driver: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The driver learns of a death when the connection closes, so no child of a library's may keep it open.
    os.set_inheritable(connection.fileno(), False)
    handler = _ToDriver(connection)
    os.register_at_fork(after_in_child=connection.close)
    os.register_at_fork(after_in_child=lambda: log.removeHandler(handler))
    faulthandler.enable()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()
    spent = 0.0
    while True:
        try:
            request = connection.recv_bytes()
        except (EOFError, ConnectionError):
            os._exit(0)
        try:
            value = pickle.loads(request)()
            before, spent = spent, time.process_time()
            connection.send(Outcome(value, spent - before))
        except Exception as error:
            connection.send(_portable(error))


def _portable(error: Exception) -> Exception:
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:  # Some libraries' exceptions cannot be rebuilt from their arguments.
        error = RuntimeError(str(error))
    error.__notes__ = [f"In the worker process:\n{trace}"]
    return error


def _exit_with(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    from corpusmill.pipeline import process  # Under its own name, which is the one that the driver unpickles.

    process.serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
