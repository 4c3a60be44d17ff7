"""A running `corpusmill up`, as its REST API shows it."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import httpx
import psutil

from corpusmill.recipe_files import open_versions
from tests.servers import free_ports, wait_until

PATIENCE = 900


def eventually(condition, pause=1):
    return wait_until(condition, "Airflow", PATIENCE, pause)


@contextmanager
def serving(project):
    """On the way it checks that Airflow listens on loopback alone, and that Ctrl-C leaves nothing behind."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "corpusmill", "up", "--port", str(port)]
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = {}
            while "Password" not in said:
                key, _, value = next(process.stdout).partition(":")
                said[key.strip()] = value.strip()
            server = Server(project, said["Address"], said["Password"], psutil.Process(process.pid))
            assert server.listening() == {"127.0.0.1"}
            yield server
            family = server.process.children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    left = psutil.wait_procs(family, 10)[1]
    assert not [member for member in left if member.status() != psutil.STATUS_ZOMBIE]


class Server:
    def __init__(self, project, url, password, process):
        self.project, self.url, self.password, self.process = project, url, password, process
        self.api = httpx.Client(base_url=f"{url}/api/v2", timeout=PATIENCE, trust_env=False)
        token = self.api.post(f"{url}/auth/token", json={"username": "admin", "password": password})
        self.api.headers["Authorization"] = f"Bearer {token.json()['access_token']}"

    def listening(self):
        family = {member.pid for member in self.process.children(recursive=True)}
        return {one.laddr.ip for one in psutil.net_connections() if one.pid in family and one.status == "LISTEN"}

    def kill(self, run, task):
        pid = eventually(lambda: self.task(run, task).get("pid"), pause=0.2)
        (process,) = [member for member in self.process.children(recursive=True) if member.pid == pid]
        process.kill()

    def versions(self, name):
        return open_versions(self.project.folder / f"{name}.yaml")

    def pause(self, dag, paused):
        eventually(lambda: self.api.patch(f"/dags/{dag}", json={"is_paused": paused}).is_success)

    def trigger(self, dag, **conf):
        self.pause(dag, False)
        return (
            self.api.post(f"/dags/{dag}/dagRuns", json={"logical_date": None, "conf": conf}).raise_for_status().json()
        )

    def runs(self, dag):
        return self.api.get(f"/dags/{dag}/dagRuns", params={"order_by": "id"}).json()["dag_runs"]

    def run(self, dag, number):
        return eventually(lambda: self.runs(dag)[number - 1 : number])[0]

    def outcome(self, run):
        def ended():
            state = self.api.get(run_path(run)).json()["state"]
            return state if state in ("success", "failed") else None

        return eventually(ended)

    def task(self, run, name):
        return self.api.get(f"{run_path(run)}/taskInstances/{name}").json()

    def log(self, run, task):
        lines = self.api.get(f"{run_path(run)}/taskInstances/{task}/logs/{self.task(run, task)['try_number']}")
        return "\n".join(line["event"] for line in lines.json()["content"])

    def returned(self, run, task):
        return self.api.get(f"{run_path(run)}/taskInstances/{task}/xcomEntries/return_value").json()["value"]

    def announced(self, dag):
        """The release in each Asset event that a DAG has emitted."""
        events = self.api.get("/assets/events", params={"source_dag_id": dag, "order_by": "timestamp"})
        return [event["extra"]["release"] for event in events.json()["asset_events"]]

    def page_of(self, run):
        return f"{self.url}/dags/{run['dag_id']}/runs/{quote(run['dag_run_id'])}"


def run_path(run):
    return f"/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}"
