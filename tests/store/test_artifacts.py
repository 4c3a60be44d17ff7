import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.store.artifacts import Identity, build, find
from corpusmill.store.base import FORMAT
from corpusmill.store.blob import Damaged
from corpusmill.store.folder import FolderStore
from corpusmill.store.locations import open_store
from corpusmill.store.versions import Approval, Manifest, Versions

IDENTITY = Identity(step="step", revision=1, settings={"a": 1, "b": 2}, part={}, inputs={"text": "0"})
LARGE = Random(0).randbytes(1_000_000).hex()
DRAFT = Manifest(
    kind="release", created=datetime.now(UTC), run="", recipe={}, overrides={}, counts={}, stages=[], software={}
)


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.cluster)])
def store(request, tmp_path):
    made = open_store(request.getfixturevalue("bucket") if request.param == "bucket" else str(tmp_path))
    made.create()
    return made


def writing(content):
    def write(folder):
        (folder / "out.txt").write_text(content)

    return write


def publish(versions, content):
    identity = IDENTITY.model_copy(update={"part": content})
    (blob,) = build(versions.store, identity, "run", writing(content)).blobs(versions.store)
    return versions.publish(DRAFT, {"documents/part.txt": blob}).name


@pytest.mark.parametrize(
    "change", [{"step": "x"}, {"revision": 2}, {"settings": {"a": 1}}, {"part": {"n": 0}}, {"inputs": {"text": "1"}}]
)
def test_the_key_covers_all_that_a_job_sees(change):
    assert IDENTITY.model_copy(update=change).key != IDENTITY.key
    assert IDENTITY.model_copy(update={"settings": {"b": 2, "a": 1}}).key == IDENTITY.key


def test_a_job_that_fails_leaves_nothing(store):
    def fail(folder):
        writing("half")(folder)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        build(store, IDENTITY, "run", fail)
    assert find(store, IDENTITY.name) is None
    assert store.total_size("artifacts") == store.total_size("scratch") == 0


def test_of_two_builders_the_first_wins(store):
    first, second = build(store, IDENTITY, "run", writing("first")), build(store, IDENTITY, "run", writing("second"))
    assert first == second == find(store, IDENTITY.name)
    assert second.blobs(store)[0].path.read_text() == "first"


@pytest.mark.parametrize("lost", ["{}/out.txt", "manifest.json"])
def test_an_artifact_that_lost_a_file_is_built_again(store, lost):
    artifact = build(store, IDENTITY, "run", writing("text"))
    store.remove(f"{artifact.name}/{lost.format(artifact.contents)}")
    assert find(store, IDENTITY.name) is None
    assert build(store, IDENTITY, "run", writing("text")).blobs(store)[0].is_intact()


@pytest.fixture
def large(store):
    """Enough to be read in ranges."""
    return build(store, IDENTITY, "run", writing(LARGE)).blobs(store)[0]


@pytest.fixture
def overwritten(store, large):
    store.write(large.location.removeprefix(f"{store.root}/"), "b" * large.size)
    return large


def test_any_part_of_a_file_is_read_without_fetching_the_whole(large, tmp_path):
    random = Random(1)
    with large.open() as file:
        for start in [0, large.size - 1, large.size, *random.sample(range(large.size), 20)]:
            count = random.choice([1, 100, 50_000])
            file.seek(start)
            assert file.read(count).decode() == LARGE[start : start + count]
    assert not list(tmp_path.glob(".scratch/copies/*"))


def test_a_damaged_file_is_noticed_by_a_job_that_reads_a_part_of_it(overwritten):
    def job(blob):
        with blob.open() as file:
            file.read(1)
        blob.check()

    with pytest.raises(Damaged):
        job(overwritten)


def test_a_damaged_file_is_never_published(store, overwritten):
    versions = Versions(store, "web")
    with pytest.raises(Damaged):
        versions.publish(DRAFT, {"documents/part.txt": overwritten})
    assert versions.latest() is None


@pytest.mark.cluster
def test_a_version_that_is_half_removed_from_s3_is_never_listed(bucket, monkeypatch):
    def one_by_one(function, keys):
        for key in keys:
            function(key)
            assert reader.names("release") == []

    versions, reader = (Versions(open_store(bucket), "web") for _ in range(2))
    name = publish(versions, "text")
    monkeypatch.setattr(versions.store, "each", one_by_one)
    versions.store.remove(f"releases/{name}")
    assert versions.store.total_size("releases") == 0


def test_a_store_from_a_later_version_is_refused(store):
    store.write("format.json", json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade corpusmill"):
        open_store(store.root)


def test_concurrent_publishers_never_share_a_number(store):
    versions = Versions(store, "web")
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(lambda i: publish(versions, f"text{i}"), range(16)))
    assert sorted(names) == sorted(f"web/v{n}" for n in range(1, 17))
    for i, name in enumerate(names):
        assert store.read(f"releases/{name}/documents/part.txt") == f"text{i}".encode()


def test_concurrent_publishers_of_the_same_files_make_one_version(store):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: publish(Versions(store, "web"), "same"), range(8))) == {"web/v1"}


def test_gc_waits_for_stages_and_stages_for_gc(store):
    for first_alone in (False, True):
        waiting = threading.Event()

        def second(alone=not first_alone, waiting=waiting):
            with store.in_use(alone=alone, on_wait=waiting.set):
                return "had its turn"

        with ThreadPoolExecutor(1) as pool:
            with store.in_use(alone=first_alone):
                turn = pool.submit(second)
                assert waiting.wait(30)
                assert not turn.done()
            assert turn.result(30) == "had its turn"


@given(st.lists(st.sampled_from("abc") | st.integers(0, 5), max_size=10))
def test_latest_follows_any_series_of_releases_and_rollbacks(tmp_path_factory, actions):
    versions = Versions(FolderStore(tmp_path_factory.mktemp("store")), "web")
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
