"""What an Airflow connection does to the S3 client."""

import json
import os
import subprocess
import sys

import pytest

CONNECTIONS = {
    "keys": {"login": "key", "password": "secret", "extra": {"endpoint_url": "http://127.0.0.1:2"}},
    "extra": {"extra": {"aws_access_key_id": "key", "aws_secret_access_key": "secret", "aws_session_token": "token"}},
    "role": {"login": "key", "password": "secret", "extra": {"role_arn": "arn:aws:iam::0:role/reader"}},
}

DESCRIBE = """
import json, sys
from corpusmill.errors import InputError
from corpusmill.operators.credentials import using_connection
from corpusmill.store.clients import client

def describe(name):
    try:
        with using_connection(name or None):
            s3 = client("s3://bucket")
            return [s3.key, s3.secret, s3.token, s3.endpoint_url]
    except InputError as error:
        return str(error)

print(json.dumps({name: describe(name) for name in sys.argv[1:]}))
"""


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    environment = {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AWS_ACCESS_KEY_ID": "own key",
        "AWS_SECRET_ACCESS_KEY": "own secret",
        "AWS_SESSION_TOKEN": "own token",
        "AWS_ENDPOINT_URL_S3": "http://127.0.0.1:1",
    }
    for name, fields in CONNECTIONS.items():
        environment[f"AIRFLOW_CONN_{name.upper()}"] = json.dumps({"conn_type": "aws", **fields})
    command = [sys.executable, "-c", DESCRIBE, *CONNECTIONS, "absent", ""]
    return json.loads(subprocess.check_output(command, env=os.environ | environment).splitlines()[-1])


def test_a_connection_replaces_the_environments_identity_whole_and_only_within_its_block(clients):
    assert clients["keys"] == ["key", "secret", None, "http://127.0.0.1:2"]
    assert clients["extra"] == ["key", "secret", "token", "http://127.0.0.1:1"]
    assert clients[""] == ["own key", "own secret", "own token", "http://127.0.0.1:1"]


def test_a_connection_that_cannot_be_used_is_bad_input(clients):
    assert "airflow.connection: 'role' sets role_arn" in clients["role"]
    assert "airflow.connection: Airflow has no connection 'absent'" in clients["absent"]
