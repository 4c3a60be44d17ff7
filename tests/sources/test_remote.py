"""Sources by URL, against one loopback server that plays a web site, S3 and the hub."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.store.clients import without_credentials
from corpusmill.store.external import find_files, find_model


def jsonl(text):
    return json.dumps({"text": text}).encode()


def digest(content):
    return hashlib.sha1(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, site = urlsplit(self.path), self.server
        path, query = unquote(url.path), {key: value for key, (value,) in parse_qs(url.query).items()}
        site.requests.append((self.command, path, query, self.headers["Authorization"]))
        if "list-type" in query:
            self.send(self.s3_listing(query.get("prefix", "")))
        elif path.startswith("/api/"):
            self.send(json.dumps(self.hub_listing(path)).encode())
        elif (name := path.rpartition("/resolve/main/")[2].removeprefix("/bucket/").lstrip("/")) in site.files:
            self.send(site.files[name])
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def s3_listing(self, prefix):
        items = "".join(
            f"<Contents><Key>{name}</Key><Size>{len(content)}</Size><ETag>{digest(content)}</ETag></Contents>"
            for name, content in self.server.files.items()
            if name.startswith(prefix)
        )
        return f"<ListBucketResult><IsTruncated>false</IsTruncated>{items}</ListBucketResult>".encode()

    def hub_listing(self, path):
        if "/tree/" not in path:
            return {"id": "owner/set"}
        files = self.server.files.items()
        return [{"type": "file", "path": name, "size": len(content), "oid": digest(content)} for name, content in files]

    def send(self, content):
        self.send_response(200)
        self.send_header("Content-Length", len(content) + self.server.missing_bytes)
        if self.server.sends_etags:
            self.send_header("ETag", digest(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.missing_bytes, server.sends_etags = {}, [], 0, True
    server.host = f"127.0.0.1:{server.server_port}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "HF_")) or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    environment = {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://{server.host}",
        "HF_ENDPOINT": f"http://{server.host}",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("sends_etags", [True, False])
def test_a_web_source_follows_changes(project, site, sends_etags):
    site.files["语料 1.jsonl"], site.sends_etags = jsonl("old"), sends_etags
    sources = [{"name": "web", "path": f"http://{site.host}/语料 1.jsonl"}]
    assert project.run(sources=sources).ledger[0]["file"] == "语料 1.jsonl"
    (copy,) = (project.folder / "cache").rglob("*.jsonl")
    inode = copy.stat().st_ino
    assert not project.run(sources=sources).computed
    assert (copy.stat().st_ino == inode) == sends_etags
    site.files["语料 1.jsonl"] = jsonl("new")
    assert project.run(sources=sources).texts == ["new"]
    assert len(list((project.folder / "cache").rglob("*.jsonl"))) == 1


def test_credentials_reach_the_server_and_not_the_release(project, site, monkeypatch):
    site.files["a.jsonl"] = jsonl("text")
    monkeypatch.setenv("SIGNATURE", "from-environment")
    url = f"http://ann:s3cret%21@{site.host}/a.jsonl?key=s3cret&sig=${{SIGNATURE}}"
    outcome = project.run(sources=[{"name": "web", "path": url}])
    login = "Basic " + base64.b64encode(b"ann:s3cret!").decode()
    assert site.requests == [("GET", "/a.jsonl", {"key": "s3cret", "sig": "from-environment"}, login)]
    assert f"http://{site.host}/a.jsonl" in (outcome.path / "manifest.json").read_text()
    assert not holding(b"s3cret", project.folder / "store")


def holding(secret, folder):
    return [path for path in folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_the_store_keeps_no_credentials_and_later_tasks_take_them_from_the_recipe(project, site):
    site.files = {"a.jsonl": jsonl("text"), "old.jsonl": jsonl("old")}
    source, old = (f"http://ann:s3cret@{site.host}/{name}?key=s3cret" for name in site.files)
    airflow = {"on_failure": [{"notifier": "hooks.Chat", "arguments": {"token": "s3cret"}}]}
    recipe = project.recipe(sources=[{"name": "web", "path": source}], exact_dedup={"against": old}, airflow=airflow)
    reference = Run.start(recipe, RunOptions(overrides={"exact_dedup.against": old})).reference
    edited = [{"name": "added", "path": "absent"}, {"name": "web", "path": source}]
    project.recipe(sources=edited, exact_dedup={"against": old})
    for stage in ("ingest", "exact_dedup", "release"):
        run_stage(Run.at(reference), stage, Workers(0))
    assert [query for _, _, query, login in site.requests if login] == [{"key": "s3cret"}] * 2
    assert not holding(b"s3cret", project.folder / "store")
    recipe.unlink()
    with pytest.raises(InputError, match="login or query is no longer in the recipe"):
        run_stage(Run.at(reference), "ingest", Workers(0))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://ann:s3cret@{host}/absent.jsonl?key=s3cret", "404"),
        ("http://{host}/a.jsonl?key=s3cret", "closed early"),
        ("http://{host}/a.jsonl?key=s3cret two", "not a valid URL"),
        ("http://{host}/a.jsonl?key=${{NOT_SET_ANYWHERE}}", "NOT_SET_ANYWHERE is not set"),
        ("s3://ann:s3cret/more@bucket/a.jsonl", "in the environment"),
        ("ftp://ann:s3cret@{host}/a.jsonl", "must start with"),
    ],
)
def test_failures_name_the_setting_and_no_credentials(site, tmp_path, url, cause):
    site.files["a.jsonl"], site.missing_bytes = jsonl("text"), 5
    kind = PassingFault if cause == "closed early" else InputError
    with pytest.raises(kind, match=f"sources.web.path: cannot fetch .*jsonl: .*{cause}") as raised:
        find_files(url.format(host=site.host), tmp_path, "sources.web.path")
    assert "s3cret" not in str(raised.value)
    assert not list(tmp_path.rglob("*.jsonl"))


@pytest.mark.parametrize(
    "location", ["data/a?.jsonl", "s3://b/a?.jsonl", "hf://datasets/o/n@v1/a", "http://a.test:81/@b/c"]
)
def test_locations_without_credentials_are_shown_whole(location):
    assert without_credentials(location) == location


def test_a_model_is_checked_and_downloaded_once(site, tmp_path):
    site.files["lid.bin"], url = b"model", f"http://{site.host}/lid.bin"
    with pytest.raises(InputError, match="its SHA-256 is"):
        find_model(url, tmp_path, "language.model", None, "0" * 64)
    for _ in range(2):
        blob = find_model(url, tmp_path, "language.model", None, hashlib.sha256(b"model").hexdigest())
        assert blob.path.read_bytes() == b"model"
    assert len(site.requests) == 2


def test_s3_globs_and_folders_fetch_only_what_changed(site, tmp_path):
    def contents(pattern):
        return {blob.name: blob.path.read_bytes() for blob in find_files(f"s3://bucket/{pattern}", tmp_path, "path")}

    site.files = {"c/2/b.jsonl": b"b", "c/1/a.jsonl": b"a", "c/1/.a.crc": b"hidden", "c/notes.txt": b"n"}
    assert list(contents("c/**/*.jsonl").items()) == [("1/a.jsonl", b"a"), ("2/b.jsonl", b"b")]
    site.files["c/1/a.jsonl"], site.requests = b"A", []
    assert contents("c/") == {"1/a.jsonl": b"A", "2/b.jsonl": b"b", "notes.txt": b"n"}
    assert "/bucket/c/2/b.jsonl" not in [path for _, path, _, _ in site.requests]
    assert contents("c/notes.txt") == {"notes.txt": b"n"}
    with pytest.raises(InputError, match="no file matches"):
        contents("absent/*.jsonl")


def test_a_hub_dataset(site, tmp_path):
    site.files = {"train.jsonl": jsonl("text"), "README.md": b"about"}
    # The hub client reads its address when it is imported, so it needs a process of its own.
    script = (
        "from corpusmill.store.external import match_files\n"
        "for blob in match_files('hf://datasets/owner/set/*.jsonl', None): print(blob.name, blob.path.read_text())"
    )
    printed = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True).stdout
    assert printed == 'train.jsonl {"text": "text"}\n'
