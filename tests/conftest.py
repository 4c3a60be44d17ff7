import os
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from corpusmill.cli.main import main
from tests.servers import S3Server
from tests.support import Project

# No test may ask a cloud metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# Seeded, and with no deadline, because a kernel's first call compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def cli(capfd, monkeypatch, project):
    """Runs a command in this process, in the project's folder. Returns its stdout, or its stderr if it must fail."""
    monkeypatch.chdir(project.folder)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["corpusmill", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capfd.readouterr()
        assert ended.value.code == status, err
        return err if status else out

    return run


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, tmp_path, monkeypatch):
    """A new place on S3, with this process as a worker that has fetched nothing yet."""
    for name, value in (s3.environment | {"CORPUSMILL_SCRATCH": str(tmp_path / ".scratch")}).items():
        monkeypatch.setenv(name, value)
    return f"s3://{s3.BUCKET}/{uuid.uuid4().hex}"
