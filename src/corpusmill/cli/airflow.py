"""A private Airflow on this machine: SQLite, LocalExecutor, and nothing that listens beyond loopback."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import psutil

from corpusmill.errors import InputError
from corpusmill.recipe_files import RECIPES_VARIABLE

USER = "admin"
_SERVICES = (
    ("api-server",),
    ("dag-processor",),
    ("scheduler", "--skip-serve-logs"),
    ("triggerer", "--skip-serve-logs"),
)
_SECONDS_TO_START = 300
_SECONDS_TO_STOP = 15


class LocalAirflow:
    def __init__(self, home: Path, recipes: Sequence[Path], port: int = 8080) -> None:
        self.home, self.port = home.absolute(), port
        self.url = f"http://127.0.0.1:{port}"
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds the login and the signing keys.
        (self.home / "dags").mkdir(exist_ok=True)
        dag_file = files("corpusmill.dags") / "corpusmill_dags.py"
        (self.home / "dags" / dag_file.name).write_bytes(dag_file.read_bytes())
        passwords = self.home / "passwords.json"
        if not passwords.exists():
            passwords.touch(mode=0o600)
            passwords.write_text(json.dumps({USER: secrets.token_urlsafe(12)}))
        self.password: str = json.loads(passwords.read_text())[USER]
        settings = {
            "CORE__DAGS_FOLDER": self.home / "dags",
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": 2,  # Each task has a pool of its own, as wide as the machine.
            "CORE__LOAD_EXAMPLES": False,
            "CORE__AUTH_MANAGER": "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": passwords,
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home / 'airflow.db'}",
            "API__HOST": "127.0.0.1",
            "API__PORT": port,
            "API__BASE_URL": self.url,
            "API__INSTANCE_NAME": "corpusmill",
            "DAG_PROCESSOR__REFRESH_INTERVAL": 30,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 10,
        }
        self.environment = {
            # Another Airflow's settings, such as its database, must not reach this one.
            **{name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW__")},
            **{f"AIRFLOW__{name}": str(value) for name, value in settings.items()},
            "AIRFLOW_HOME": str(self.home),
            RECIPES_VARIABLE: os.pathsep.join(str(recipe.absolute()) for recipe in recipes),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy"), os.environ.get("NO_PROXY")])),
        }

    def log_file(self, name: str) -> Path:
        return self.home / f"{name}.log"

    @contextmanager
    def command(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        """Start an `airflow` command, with its output in a log file. It and its children end with the block."""
        with self.log_file(arguments[0]).open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "airflow", *arguments],
                env=self.environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            _stop(process)

    def migrate(self) -> None:
        with self.command("db", "migrate") as process:
            if process.wait():
                raise RuntimeError(f"Airflow could not set up its database. See {self.log_file('db')}")

    @contextmanager
    def serving(self) -> Iterator[None]:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", self.port))
            except OSError as error:
                raise InputError(
                    f"Cannot use port {self.port}: {error.strerror}. Choose another with --port."
                ) from error
        self.migrate()
        with ExitStack() as running:
            self._services = {name: running.enter_context(self.command(name, *rest)) for name, *rest in _SERVICES}
            deadline = time.monotonic() + _SECONDS_TO_START
            while not self._is_healthy():
                self.check_services()
                if time.monotonic() > deadline:
                    raise RuntimeError(f"Airflow did not start in {_SECONDS_TO_START} s. See the logs in {self.home}")
                time.sleep(0.5)
            yield

    def check_services(self) -> None:
        for name, process in self._services.items():
            if process.poll() is not None:
                raise RuntimeError(f"Airflow's {name} stopped. See {self.log_file(name)}")

    def _is_healthy(self) -> bool:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/api/v2/monitor/health", timeout=5) as response:
                health = json.load(response)
        except OSError:
            return False
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Ask first, then end whatever is left. Tasks leave the process group, so its members are not enough."""
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(_SECONDS_TO_STOP)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
