"""The services of docker/compose.yaml as processes on loopback, each with a home folder of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.servers import PATH, free_ports, program, s3_client, seaweed_on_loopback, wait_until

ROOT = Path(__file__).parents[2]
DOCKER = ROOT / "docker"
PATIENCE = 900

# All that differs from Compose but addresses and folders.
_TEST_SETTINGS = {
    "AIRFLOW__API__HOST": "127.0.0.1",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "3600",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "20",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
}
_NO_LOG_SERVER = ["--skip-serve-logs"]  # It would listen on every interface.


def new_secrets(file):
    subprocess.run([sys.executable, DOCKER / "make_secrets.py", file], check=True, capture_output=True)
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def compose_config(env_file, **variables):
    files = ["--file", DOCKER / "compose.yaml", "--env-file", env_file]
    command = [program("docker-compose"), *files, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


class Cluster:
    def __init__(self, folder, recipes):
        self.folder, self.processes = folder, {}
        self.secrets = new_secrets(folder / ".env")
        s3_port, self._seaweed = seaweed_on_loopback(folder / "s3")
        self.ports = dict(zip((5432, 6379, 8080), map(str, free_ports(3)), strict=True)) | {8333: str(s3_port)}
        self.url = f"http://127.0.0.1:{self.ports[8080]}"
        config = compose_config(folder / ".env").stdout.replace("$$", "$").replace('"/recipes"', f'"{recipes}"')
        config = re.sub(r"[\w.-]+:(5432|6379|8080|8333)\b", lambda at: f"127.0.0.1:{self.ports[int(at[1])]}", config)
        self.services = json.loads(config)["services"]
        worker = self.services.pop("worker")
        self.workers = [f"worker-{number + 1}" for number in range(worker["deploy"]["replicas"])]
        self.services |= dict.fromkeys(self.workers, worker)
        self.s3 = s3_client(self.services["init"]["environment"])

    @contextmanager
    def running(self):
        with tempfile.TemporaryDirectory() as database, ExitStack() as self._started:
            self._start_postgres(Path(database))
            self.start("redis", "--bind", "127.0.0.1", "--port", self.ports[6379])
            self.start("s3", *self._seaweed, before=["weed"])
            self.wait_until_healthy("postgres", "redis", "s3")
            assert self.start("init").wait(PATIENCE) == 0, self.log_file("init").read_text()
            self.start("api-server", "--port", self.ports[8080])
            self.start("scheduler", *_NO_LOG_SERVER)
            self.start("triggerer", *_NO_LOG_SERVER)
            self.start("dag-processor")
            for name in self.workers:
                self.start_worker(name)
            self.wait_until_healthy("api-server", "scheduler", "triggerer", "dag-processor", *self.workers)
            yield self

    def start(self, name, *arguments, before=(), **options):
        command = [*before, *(self.services[name]["command"] or ()), *arguments]
        (self.folder / name / "dags").mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "dags/corpusmill_dags.py", self.folder / name / "dags")
        options = {"env": self.environment(name), "cwd": self.folder / name} | options
        with self.log_file(name).open("ab") as log:
            self.processes[name] = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
        self._started.callback(self.kill, name)
        return self.processes[name]

    def start_worker(self, name):
        self.start(name, "--celery-hostname", name, *_NO_LOG_SERVER)

    def family(self, name):
        with suppress(psutil.NoSuchProcess):
            return [self.processes[name], *self.processes[name].children(recursive=True)]
        return []

    def kill(self, name):
        """As when its machine loses power."""
        for member in self.family(name):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.processes[name].wait()

    def environment(self, name):
        home = str(self.folder / name)
        settings = {
            key: value.replace("/opt/airflow", home) for key, value in self.services[name]["environment"].items()
        }
        container = {"AIRFLOW_HOME": home, "HOME": home, "HOSTNAME": name, "PGPORT": self.ports[5432]}
        return {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{PATH}"} | container | settings | _TEST_SETTINGS

    def log_file(self, name):
        return self.folder / f"{name}.log"

    def wait_until_healthy(self, *names):
        for name in names:
            wait_until(lambda name=name: self.is_healthy(name), f"{name}; see {self.log_file(name)}", PATIENCE, pause=1)

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.log_file(name).read_text()
        kind, *check = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return subprocess.run(command, env=self.environment(name), capture_output=True, check=False).returncode == 0

    def listening(self):
        pids = {member.pid for name in self.processes for member in self.family(name)}
        return {one.laddr.ip for one in psutil.net_connections() if one.pid in pids and one.status == "LISTEN"}

    def _start_postgres(self, folder):
        """What its image does on the first start."""
        settings = self.environment("postgres")
        options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}  # It refuses to be root.
        shutil.chown(folder, options["user"] or os.geteuid())
        (folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        login = ["--username", settings["POSTGRES_USER"], "--pwfile", "password", "--auth", "scram-sha-256"]
        create = {"check": True, "stdout": subprocess.DEVNULL, "env": settings, "text": True, **options}
        subprocess.run(["initdb", "--no-sync", "--encoding", "UTF8", *login, "data"], **create)
        statement = f"CREATE DATABASE {settings['POSTGRES_DB']}\n"
        subprocess.run(["postgres", "--single", "-D", "data", "postgres"], input=statement, **create)
        self.start("postgres", "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", "", **options)
