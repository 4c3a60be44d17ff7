"""Real servers on loopback, from the programs that `make servers` installs or that the system has."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session

SERVERS = Path(__file__).parents[1] / ".servers"
PATH = os.pathsep.join(map(str, [SERVERS / "bin", os.environ["PATH"], *Path("/usr/lib/postgresql").glob("*/bin")]))


def program(name):
    found = shutil.which(name, path=PATH)
    assert found, f"{name} is not installed: run `make servers`"
    return found


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, what, seconds=180, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def seaweed_on_loopback(folder):
    """Its S3 port, and the options that keep it to that folder and to free ports."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    options = dict(zip(names, free_ports(len(names)), strict=True)) | {
        "ip": "127.0.0.1",
        "s3.ip.bind": "127.0.0.1",
        "dir": folder,
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 32,
        "volume.preStopSeconds": 0,
    }
    return options["s3.port"], [f"-{name}={value}" for name, value in options.items()]


def s3_client(environment):
    return botocore.session.get_session().create_client(
        "s3",
        environment["AWS_DEFAULT_REGION"],
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
        config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
    )


class S3Server:
    """SeaweedFS with one bucket. It can be stopped and started again, and keeps its objects."""

    BUCKET = "corpus"

    def __init__(self, folder):
        self.folder = folder
        self.key, self.secret = secrets.token_hex(8), secrets.token_hex(16)
        port, self.options = seaweed_on_loopback(folder)
        self.url = f"http://127.0.0.1:{port}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        self.client = s3_client(self.environment)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [program("weed"), "server", "-s3", *self.options]
        with (self.folder / "weed.log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        wait_until(self._takes_objects, f"SeaweedFS; see {log.name}")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _takes_objects(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=self.BUCKET)
            return self.client.put_object(Bucket=self.BUCKET, Key="ready", Body=b"ready")
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return None
