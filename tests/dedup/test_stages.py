"""What all three stages promise."""

import random
import tracemalloc

import numpy as np
import pytest

from corpusmill.dedup import splits
from corpusmill.dedup.near import components, group_sets
from corpusmill.errors import InputError
from corpusmill.store.blob import digest_of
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

    monkeypatch.setattr(splits, "PARTITION_BYTES", 3000)
    monkeypatch.setattr(splits, "SHARD_GROUP_BYTES", 5000)
    monkeypatch.setattr(components, "GROUP_DOCUMENTS", 20)
    monkeypatch.setattr(components, "_CHUNK_LINKS", 100)
    monkeypatch.setattr(group_sets, "BLOCK_WORDS", 500)
    for shard_mb, workers in [(0.03, 0), (0.15, 2)]:
        parted = project.run(store=f"store-{workers}", ingest={"shard_mb": shard_mb}, workers=workers, **sections)
        assert (parted.ledger, parted.documents) == (whole.ledger, whole.documents)
        assert report(parted, "near_dedup") == report(whole, "near_dedup")
        if not workers:
            for step in ("exact_dedup.match", "near_dedup.buckets", "near_dedup.match", "span_dedup.match", *STAGES):
                assert len(jobs(parted, step)) > 1, step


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
    "against", ["test", "latest", "test/latest", "other/latest", "store/releases/test", "store/releases/test/v*/documents"]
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
    found = {
        step: digest_of([info.digest for name, info in job.artifact.files.items() if name.endswith(".bin")])[:8]
        for stage in STAGES
        for step, (job,) in outcome.stage(stage).steps.items()
        if step != stage
    }
    found["decisions"] = digest_of([[row["reason"], row["value"], row["cuts"]] for row in outcome.ledger])[:8]
    assert found == {}
