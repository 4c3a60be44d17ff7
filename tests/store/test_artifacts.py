import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.store.artifacts import Identity, build, find
from corpusmill.store.blob import Blob
from corpusmill.store.folder import FORMAT, Store
from corpusmill.store.versions import Approval, Manifest, Versions

IDENTITY = Identity(step="step", revision=1, settings={"a": 1, "b": 2}, part={}, inputs={"text": "0"})


def writing(content):
    def write(folder):
        (folder / "out.txt").write_text(content)

    return write


def publish(versions, content):
    path = versions.store.root / f"{content}.txt"
    path.write_text(content) if not path.exists() else None
    empty = {"recipe": {}, "overrides": {}, "counts": {}, "stages": [], "software": {}}
    draft = Manifest(kind="release", created=datetime.now(UTC), run="", **empty)
    return versions.publish(draft, {"documents/part.txt": Blob.of(path)}).name


@pytest.mark.parametrize(
    "change", [{"step": "x"}, {"revision": 2}, {"settings": {"a": 1}}, {"part": {"n": 0}}, {"inputs": {"text": "1"}}]
)
def test_the_key_covers_all_that_a_job_sees(change):
    assert IDENTITY.model_copy(update=change).key != IDENTITY.key
    assert IDENTITY.model_copy(update={"settings": {"b": 2, "a": 1}}).key == IDENTITY.key


def test_a_job_that_fails_leaves_nothing(tmp_path):
    def fail(folder):
        writing("half")(folder)
        raise OSError("disk full")

    store = Store(tmp_path)
    with pytest.raises(OSError, match="disk full"):
        build(store, IDENTITY, fail)
    assert find(store, IDENTITY.name) is None
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_of_two_builders_the_first_wins(tmp_path):
    store = Store(tmp_path)
    first, second = build(store, IDENTITY, writing("first")), build(store, IDENTITY, writing("second"))
    assert first == second == find(store, IDENTITY.name)
    assert second.blobs(store)[0].path.read_text() == "first"


@pytest.mark.parametrize("lost", ["out.txt", "manifest.json"])
def test_an_artifact_that_lost_a_file_is_built_again(tmp_path, lost):
    store = Store(tmp_path)
    build(store, IDENTITY, writing("text"))
    (tmp_path / IDENTITY.name / lost).unlink()
    assert find(store, IDENTITY.name) is None
    assert build(store, IDENTITY, writing("text")).blobs(store)[0].is_intact()


def test_a_store_from_a_later_version_is_refused(tmp_path):
    (tmp_path / "format.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade corpusmill"):
        Store(tmp_path)


def test_concurrent_publishers_never_share_a_number(tmp_path):
    versions = Versions(Store(tmp_path), "web")
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(lambda i: publish(versions, f"text{i}"), range(16)))
    assert sorted(names) == sorted(f"web/v{n}" for n in range(1, 17))
    for i, name in enumerate(names):
        assert (tmp_path / "releases" / name / "documents/part.txt").read_text() == f"text{i}"


@given(st.lists(st.sampled_from("abc") | st.integers(0, 5), max_size=10))
def test_latest_follows_any_series_of_releases_and_rollbacks(tmp_path_factory, actions):
    versions = Versions(Store(tmp_path_factory.mktemp("store")), "web")
    contents, latest = [], None
    for action in actions:
        if isinstance(action, str):
            if latest is None or contents[latest] != action:
                contents.append(action)
                latest = len(contents) - 1
            assert publish(versions, action) == f"web/v{latest + 1}"
        elif action < len(contents):
            latest = action
            versions.roll_back(versions.get(f"web/v{action + 1}"), Approval(of="promotion", by="test", reason=""))
        assert (versions.latest() and versions.latest().name) == (None if latest is None else f"web/v{latest + 1}")
