"""What all three stages promise."""

import io
import random
import tracemalloc
from collections import Counter
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest

from corpusmill.dedup import splits
from corpusmill.dedup.near import components, group_sets, minhash
from corpusmill.errors import InputError
from corpusmill.pipeline.planning import plan_jobs
from corpusmill.store.blob import Blob, digest_of
from tests.dedup.texts import dropped, edited, join, page, report, words

STAGES = ["exact_dedup", "near_dedup", "span_dedup"]
ALL = {stage: {} for stage in STAGES}
each_stage = pytest.mark.parametrize("stage", STAGES)


def mixed_corpus():
    """Copies, edited copies, shared paragraphs and a template, in both scripts."""
    rng, texts = random.Random(0), []
    for i in range(400):
        language = rng.choice(["en", "zh"])
        units = words(rng.randrange(30), 80, language)
        body = join(edited(units, rng.randrange(60), rng.choice([0, 0, 2, 6, 12]), i))
        texts.append(rng.choice([body, f"{body}\n{page(rng.randrange(5), 30, language)}", f"{page(0)} {page(-i, 22)}"]))
    return texts


def jobs(outcome, step):
    return outcome.stage(step.partition(".")[0]).steps[step]


def test_results_do_not_depend_on_shards_partitions_or_workers(project, monkeypatch):
    project.write("data/a.jsonl", mixed_corpus())
    sections = {**ALL, "near_dedup": {"max_bucket_comparisons": 3}}
    whole = project.run(**sections)
    assert {row["stage"] for row in whole.ledger} == {None, *STAGES}
    assert report(whole, "near_dedup")["capped_documents"] > 0

    monkeypatch.setattr(splits, "GROUP_BYTES", 3000)
    monkeypatch.setattr(components, "GROUP_DOCUMENTS", 20)
    monkeypatch.setattr(components, "_CHUNK", 100)
    monkeypatch.setattr(minhash, "_READ_VALUES", 1000)
    monkeypatch.setattr(group_sets, "BLOCK_WORDS", 500)
    for shard_mb, workers in [(0.03, 0), (0.15, 2)]:
        parted = project.run(store=f"store-{workers}", ingest={"shard_mb": shard_mb}, workers=workers, **sections)
        assert (parted.ledger, parted.documents) == (whole.ledger, whole.documents)
        assert report(parted, "near_dedup") == report(whole, "near_dedup")
        if not workers:
            for step in ("exact_dedup.match", "near_dedup.buckets", "near_dedup.match", "span_dedup.match", *STAGES):
                assert len(jobs(parted, step)) > 1, step


class Metered:
    """A file in a remote store: `path` fetches all of it, and `open` only what is read."""

    def __init__(self, blob, fetched):
        self.blob, self.size, self.fetched = blob, blob.size, fetched

    @property
    def path(self):
        self.fetched[self.blob] = self.size
        return self.blob.path

    def open(self):
        metered = self

        class File(io.FileIO):
            def read(self, size=-1):
                data = super().read(size)
                metered.fetched[metered.blob] += len(data)
                return data

        return File(self.blob.path)


def test_jobs_fetch_only_their_own_share_and_splits_open_nothing(project, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(splits, "GROUP_BYTES", 2000)
    monkeypatch.setattr(components, "GROUP_DOCUMENTS", 20)
    project.write("data/a.jsonl", mixed_corpus())
    run = project.run(ingest={"shard_mb": 0.03}, **ALL).run
    steps = [step for stage in STAGES for step in run.stages[stage].steps if step.split]
    with monkeypatch.context() as patch:
        patch.setattr(Blob, "path", property(lambda blob: pytest.fail(f"a split fetched {blob.name}")))
        patch.setattr(Blob, "open", lambda blob: pytest.fail(f"a split opened {blob.name}"))
        planned = {step.name: plan_jobs(step, run) for step in steps}
    for step in steps:
        fetched = [Counter() for _ in planned[step.name]]
        for job, own in zip(planned[step.name], fetched, strict=True):
            inputs = {name: [Metered(blob, own) for blob in blobs] for name, blobs in job.inputs.items()}
            resolve_name(step.work)(replace(job, inputs=inputs), tmp_path_factory.mktemp("out"))
        total = sum(fetched, Counter())
        if step.name.endswith((".components", ".report")):
            assert {blob.name for blob in total} in ({"links.bin"}, {"tally.json"})
        else:
            assert len(fetched) > 3, step.name
            # Together, the jobs fetch each file once. Parquet's reader takes a small file's end twice.
            assert all(size <= 2 * blob.size for blob, size in total.items()), step.name


@each_stage
def test_a_reference_may_share_a_group_of_shards_or_fill_its_own(project, monkeypatch, stage):
    texts = mixed_corpus()
    project.write("old/a.jsonl", texts[:150])
    project.run(name="old", sources=[{"name": "old", "path": "old"}], ingest={"shard_mb": 0.025})
    project.write("data/a.jsonl", texts[150:])
    sections = {"ingest": {"shard_mb": 0.025}, stage: {"against": "old/v1"}}
    whole = project.run(**sections)
    assert len({row["reason"] for row in whole.ledger}) == 3
    hashed = jobs(whole, "near_dedup.signatures" if stage == "near_dedup" else f"{stage}.hashes")
    largest = max(file.size for job in hashed for file in job.artifact.files.values())
    for shards in (1, 4):
        monkeypatch.setattr(splits, "GROUP_BYTES", shards * largest)
        parted = project.run(**sections)
        assert len(jobs(parted, stage)) > 1
        assert parted.ledger == whole.ledger


@each_stage
@pytest.mark.parametrize("files", [1, 2, 7])
def test_the_same_document_in_every_shard_survives_once(project, stage, files):
    for i in range(files):
        project.write(f"data/{i}.jsonl", [page(i), page("everywhere")])
    outcome = project.run(ingest={"shard_mb": 0.001}, **{stage: {}})
    assert dropped(outcome) == {2 * i + 1: 1 for i in range(1, files)}


def test_empty_files_emptied_shards_and_no_duplicates_all_finish(project):
    project.write("data/a.jsonl", [page(1), page(2)])
    assert project.run(**ALL).texts == [page(1), page(2)]
    project.write("data/b.jsonl", [])
    project.write("data/c.jsonl", [page(1), page(2)])
    project.write("data/d.jsonl", ["…"])
    assert project.run(ingest={"shard_mb": 0.001}, **ALL).texts == [page(1), page(2), "…"]


def test_a_refresh_hashes_only_new_shards_and_equals_a_clean_run(project):
    texts, sections = mixed_corpus(), {"ingest": {"shard_mb": 0.05}, **ALL}
    project.write("data/b.jsonl", texts[20:])
    project.run(**sections)
    project.write("data/a.jsonl", texts[:20])  # It comes first, so keepers change.
    refreshed = project.run(**sections)
    moved = project.run(**{**sections, "near_dedup": {"threshold": 0.6}})
    for step in ("exact_dedup.hashes", "near_dedup.signatures", "span_dedup.hashes"):
        assert [job.reused for job in jobs(refreshed, step)][:3] == [False, True, True]
        assert all(job.reused for job in jobs(refreshed, step)[1:] + jobs(moved, step))
    assert refreshed.ledger == project.run(store="clean", **sections).ledger != moved.ledger


def test_a_refresh_leaves_the_release_shards_that_it_does_not_touch(project):
    texts, sections = mixed_corpus(), {"ingest": {"shard_mb": 0.05}, **ALL}
    project.write("data/b.jsonl", texts)
    project.run(**sections)
    project.write("data/a.jsonl", [page("first")])  # Every other shard gets a new number.
    project.write("data/c.jsonl", [texts[0], texts[1] + " more", page("last")])
    refreshed = project.run(**sections)
    assert [row["kept"] for row in refreshed.ledger[-3:]] == [False, False, True]
    for step in ("release.ledger", "release.documents"):
        first, *old, last = [job.reused for job in jobs(refreshed, step)]
        assert (first, last, set(old)) == (False, False, {True})


@pytest.mark.parametrize("alphabet", ["abcdefg  ", "".join(map(chr, range(0x4E00, 0x5000)))], ids=["en", "zh"])
def test_a_20_mb_document_takes_memory_in_proportion(project, alphabet):
    length = 20_000_000 // len(alphabet[0].encode())
    text = np.random.default_rng(0).choice(np.array(list(alphabet)), length).tobytes().decode("utf-32-le")
    project.write("data/a.jsonl", [text, text[:-1000]])
    project.run(until="ingest")
    tracemalloc.start()
    try:
        outcome = project.run(until="span_dedup", **ALL)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert outcome.stage("near_dedup").counts["documents_out"] == 1
    assert peak < 40 * 20e6


@each_stage
@pytest.mark.parametrize("against", ["old/v1", "store/releases/old/v1", "old/*.jsonl"])
def test_against_names_the_match_and_records_the_version(project, stage, against):
    project.write("old/a.jsonl", [{"id": name, "text": page(seed)} for seed, name in [(1, "x"), (2, "y"), (2, "z")]])
    old = project.run(name="old", sources=[{"name": "old", "path": "old"}])
    project.write("data/a.jsonl", [page(3), page(2), page(3), page(2)])
    outcome = project.run(**{stage: {"against": against}})
    ledger = outcome.ledger
    assert dropped(outcome) == {1: None, 2: 0, 3: None}
    assert [row["detail"] for row in ledger] == [None, f"{against}: y", None, f"{against}: y"]
    assert ledger[1]["reason"] == ledger[2]["reason"] + "_against"
    if "v1" in against:
        assert ledger[1]["duplicate_of"] == old.documents[1]["uid"]
        assert report(outcome, stage)["against"]["name"] == "old/v1"
        assert '"old/v1"' in (outcome.path / "manifest.json").read_text()


def test_near_copies_within_the_reference_all_count(project):
    units = words(1, 200)
    second = edited(units, 20, 14, 2)
    project.write("old.jsonl", [join(units), join(second)])
    project.write("data/a.jsonl", [join(edited(second, 120, 14, 3)), page(4)])
    assert project.run(near_dedup={"against": "old.jsonl"}).ledger[0]["detail"] == "old.jsonl: 1"


@pytest.mark.parametrize(
    "against",
    ["test", "latest", "test/latest", "other/latest", "store/releases/test", "store/releases/test/v*/documents"],
)
def test_a_moving_release_is_refused(project, against):
    with pytest.raises(InputError, match=r"exact_dedup\.against: .* Name one version"):
        project.run(exact_dedup={"against": against})


@pytest.mark.parametrize("against", ["test/v9", "missing/*.jsonl"])
def test_a_missing_reference_is_named(project, against):
    project.write("data/a.jsonl", [page(1)])
    with pytest.raises(InputError, match=r"near_dedup\.against"):
        project.run(near_dedup={"against": against})


def test_golden_output(project):
    """If this changes, raise the revision of the step that did."""
    project.write("data/a.jsonl", mixed_corpus())
    outcome = project.run(**ALL)
    steps = ("exact_dedup.hashes", "near_dedup.signatures", "near_dedup.buckets", "span_dedup.hashes")
    found = {step: [file.digest for file in jobs(outcome, step)[0].artifact.files.values()] for step in steps}
    found["decisions"] = [[row["reason"], row["value"], row["cuts"]] for row in outcome.ledger]
    assert {name: digest_of(value)[:8] for name, value in found.items()} == {
        "exact_dedup.hashes": "c01cb97a",
        "near_dedup.signatures": "095fdf44",
        "near_dedup.buckets": "40dbf770",
        "span_dedup.hashes": "392bf326",
        "decisions": "98d90674",
    }
