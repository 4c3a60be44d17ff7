"""The files in docker/, as far as they can be checked without a Docker engine."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.compose import DOCKER, ROOT, compose_config, new_secrets

pytestmark = pytest.mark.cluster


def test_the_dockerfile_passes_its_linter_and_starts_from_the_pinned_airflow():
    linter = Path(sys.executable).with_name("hadolint")
    done = subprocess.run([linter, "--failure-threshold", "style", DOCKER / "Dockerfile"], capture_output=True)
    assert done.returncode == 0, done.stdout
    dockerfile = (DOCKER / "Dockerfile").read_text()
    (version,) = re.findall(r"^apache-airflow==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert f"FROM apache/airflow:slim-{version}-" in dockerfile
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE)[-1] == "50000"


def test_compose_pins_its_images_checks_each_server_and_publishes_on_loopback_alone(tmp_path):
    new_secrets(tmp_path / ".env")
    done = compose_config(tmp_path / ".env", WORKERS="5")
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert services["worker"]["deploy"]["replicas"] == 5
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["init"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    pulled = {service["image"] for service in services.values()} - {services["init"]["image"]}
    assert [image for image in pulled if not re.search(r":\d+\.\d+", image)] == []


def test_compose_has_a_default_for_no_secret(tmp_path):
    secrets = new_secrets(tmp_path / ".env")
    for name in secrets:
        done = compose_config(tmp_path / ".env", **{name: ""})
        assert done.returncode, name
        assert "run docker/make_secrets.py" in done.stderr


def test_secrets_are_new_each_time_private_and_never_overwritten(tmp_path):
    first, second = new_secrets(tmp_path / "a"), new_secrets(tmp_path / "b")
    assert len({*first.values(), *second.values()}) == 2 * len(first)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    with pytest.raises(subprocess.CalledProcessError):
        new_secrets(tmp_path / "a")
    assert first["FERNET_KEY"] in (tmp_path / "a").read_text()
