"""The stage as a whole: the ledger, damaged files, shards, uids and examples."""

import bz2
import gzip
import json
import lzma
import random
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.contract.settings import FileSet
from corpusmill.contract.stage import Job, Output
from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.recipe_files import load_recipe
from corpusmill.sources import stage, uids
from corpusmill.sources.ingest import ingest
from corpusmill.sources.stage import Reading, read_examples, split_by_file
from corpusmill.store.blob import Blob
from corpusmill.store.external import find_files, match_local
from tests.sources.reading import outcomes

TEXTS = ["The wheel turns.", "水车转动。"]
LINES = [json.dumps({"text": text}).encode() + b"\n" for text in TEXTS]
XXH64_ENDS = dict(zip(LINES, map(bytes.fromhex, ["2c5a0f40", "2840f8cc"]), strict=True))


def zstd_with_checksum(line):
    """Arrow writes no checksums, so this frame is put together here: one raw block."""
    header = b"\x28\xb5\x2f\xfd\x24" + bytes([len(line)]) + (len(line) << 3 | 1).to_bytes(3, "little")
    return header + line + XXH64_ENDS[line]


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd_with_checksum}


def put(project, name, content):
    path = project.folder / "data" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def table(outcome, name):
    return [row for blob in outcome.run.blobs(Output("ingest", name)) for row in pq.read_table(blob.path).to_pylist()]


def test_bad_lines_reach_the_ledger_and_every_other_record_survives(project):
    lines = [
        b'\xef\xbb\xbf{"text": "first"}',
        b'{"text": "caf\xe9"}',
        b'{"text": "broken',
        b"",
        b'{"text": "half \\ud83d"}',
        b'{"body": "elsewhere"}',
        b'{"text": 5}',
        b'["text"]',
        b'{"text": " "}',
        b'{"text": "last \\ud83d\\ude00"}',
    ]
    put(project, "a.jsonl", b"\n".join(lines))
    outcome = project.run()
    assert outcome.texts == ["first", "last 😀"]
    assert [(row["file"], row["record"], row["stage"], row["reason"]) for row in outcome.ledger if not row["kept"]] == [
        ("a.jsonl", 2, "ingest", "invalid_encoding"),
        ("a.jsonl", 3, "ingest", "invalid_json"),
        ("a.jsonl", 5, "ingest", "invalid_encoding"),
        ("a.jsonl", 6, "ingest", "missing_text"),
        ("a.jsonl", 7, "ingest", "text_not_string"),
        ("a.jsonl", 8, "ingest", "malformed_record"),
        ("a.jsonl", 9, "ingest", "empty_text"),
    ]
    assert "lone surrogate \\ud83d" in outcome.ledger[3]["detail"]
    assert len({row["uid"] for row in outcome.ledger}) == 9
    (file,) = table(outcome, "files")
    assert [file[key] for key in ("file", "records", "rejected", "documents")] == ["a.jsonl", 9, 6, 2]
    assert [example["uid"] for example in file["examples"]] == [row["uid"] for row in outcome.ledger[1:6]]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_damaged_stream_is_an_error_and_never_a_short_read(read, suffix):
    name, (first, second) = f"a.jsonl.{suffix}", map(COMPRESSORS[suffix], LINES)
    whole = first + second
    assert outcomes(read(name, whole)) == TEXTS
    for length in set(range(1, len(whole))) - {len(first)}:
        with pytest.raises(InputError, match=f"sources.data: {name}: it is cut short, damaged"):
            read(name, whole[:length])
    for at in range(len(whole)):
        try:
            rows = read(name, whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        except InputError:
            continue
        assert outcomes(rows) == TEXTS  # The byte was a timestamp or padding.


@pytest.mark.parametrize("name", ["a.wet", "a.xml", "a.csv", "a.txt", "a.html", "a.json"])
def test_no_reader_hides_a_bad_checksum(read, name):
    content = {
        "a.wet": b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 1\r\n\r\na\r\n\r\n" * 9000,
        "a.xml": b"<mediawiki></mediawiki>",
        "a.json": b'[{"text": "a"}]',
    }.get(name, b"text\na\n")
    packed = gzip.compress(content)
    with pytest.raises(InputError, match=f"{name}.gz: it is cut short, damaged"):
        read(f"{name}.gz", packed[:-8] + b"\0\0\0\0" + packed[-4:])


def test_empty_files_and_shards_without_documents(project):
    for name in ("_SUCCESS", "a.jsonl"):
        put(project, name, "")
    put(project, "d.csv", "id,text\n")
    put(project, "e.jsonl.gz", gzip.compress(b""))
    project.write("data/f.jsonl", ["", ""])
    project.write("data/g.jsonl", ["kept"])
    outcome = project.run()
    assert outcome.texts == ["kept"]
    assert [row["records"] for row in table(outcome, "files")] == [0, 0, 0, 0, 2, 1]


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.warc.ZST", "a.parquet"])
def test_a_download_that_wrote_nothing_is_not_taken_for_an_empty_file(read, name):
    with pytest.raises(InputError, match=f"{name}: it has 0 bytes"):
        read(name, b"")


@pytest.mark.parametrize("named", ["utf-8", "gb18030"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "{}\r\n"), ("a.tsv", "id\ttext\r\n1\t{}\r\n"), ("a.jsonl", '{{"text": "{}"}}\r\n'), ("a.html", "<p>{}")],
)
def test_a_byte_order_mark_names_the_encoding(read, name, content, saved, named):
    text = "Café 猫"
    assert [row.text for row in read(name, f"\ufeff{content.format(text)}".encode(saved), encoding=named)] == [text]


def test_formats_mix_and_fields_of_differing_types_reach_the_release(project):
    project.write("data/a.jsonl", [{"text": "json", "year": 1999}])
    put(project, "b.csv", "text,year\ncsv,1999\n")
    pq.write_table(pa.table({"text": ["parquet"], "year": [[1999]]}), project.folder / "data/c.parquet")
    put(project, "d.MD", "\ufeff# Mill\r\n\r\nText.\r\n")
    documents = project.run().documents
    assert [document["text"] for document in documents] == ["json", "csv", "parquet", "# Mill\n\nText."]
    assert [json.loads(document["metadata"]).get("year") for document in documents] == [1999, "1999", [1999], None]


def test_a_document_on_each_line(read):
    rows = read("a.txt", b"one\r\n\r\n\xff\r\ntwo", format="lines")
    assert [(row.record, row.reason or row.text) for row in rows] == [(1, "one"), (3, "invalid_encoding"), (4, "two")]


@pytest.mark.parametrize("unit", ["word ", "x", "字"])
def test_a_20_mb_document_takes_memory_in_proportion(tmp_path, unit):
    text = unit * (20_000_000 // len(unit.encode()))
    path, out = tmp_path / "a.jsonl", tmp_path / "out"
    path.write_text(f'{{"text": "{text}"}}', encoding="utf-8")
    out.mkdir()
    tracemalloc.start()
    ingest(Job(Reading("data"), {"files": [Blob.of(path)]}), out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 20_000_000
    assert pq.read_table(out / "text-0000000.parquet")["text"][0].as_py() == text


def test_results_do_not_depend_on_sharding(project):
    project.write("data/a.jsonl", random.Random(0).choices(["same", "猫", "dog", ""], k=70))
    runs = [project.run(ingest={"shard_mb": size}) for size in (32, 0.003, 0.0007)]
    assert [outcome.stage("ingest").shards_computed for outcome in runs] == [1, 2, 7]
    assert runs[0].ledger == runs[1].ledger == runs[2].ledger
    assert len({row["uid"] for row in runs[0].ledger}) == 70


def test_a_file_that_grows_keeps_its_earlier_shards(project):
    def digests(count):
        project.write("data/a.jsonl", [f"text {i % 7}" for i in range(count)])
        run = project.run(ingest={"shard_mb": 0.001}, until="ingest").run
        return [[blob.digest for blob in run.blobs(Output("ingest", name))] for name in ("records", "text", "verdicts")]

    for before, after in zip(digests(50), digests(90), strict=True):
        assert len(before) == 4
        assert before[:3] == after[:3]


def test_uids_are_pinned_and_survive_an_insertion(project):
    project.write("data/a.jsonl", ["cat", "猫", "cat"])
    before = [row["uid"] for row in project.run().ledger]
    assert before == [
        "8a7ece76ef29703db536b3717bd0e5d2",
        "fa2333e5e8f0a2f137d91ee202ef6b8d",
        "9ffa18f6a8a3a7db04228899b87e9895",
    ]
    project.write("data/a.jsonl", ["new", "cat", "猫", "cat"])
    project.write("data/b.jsonl", ["cat"])
    after = [row["uid"] for row in project.run().ledger]
    assert after[1:4] == before
    assert len(set(after)) == 5


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from([b"", b"a", b"b", b"c"]), max_size=6), max_size=6))
def test_occurrences_are_counted_across_shards_and_spills(tmp_path, monkeypatch, shards):
    monkeypatch.setattr(uids, "_RUN_KEYS", 4)

    def of(giver, texts):
        return giver.of(texts, ["s/f"], np.zeros(len(texts), int)).to_pylist()

    giver, seen, expected = uids.Uids(tmp_path), Counter(), []
    found = [uid for texts in shards for uid in of(giver, texts)]
    for text in (text for texts in shards for text in texts):
        seen[text] += 1
        expected += of(uids.Uids(tmp_path), [text] * seen[text])[-1:]
    assert found == expected


def test_many_small_files_are_bundled_and_a_new_one_redoes_one_bundle(project, monkeypatch):
    monkeypatch.setattr(stage, "_BUNDLE_BYTES", 400_000)
    for i in range(600):
        put(project, f"{i:03}.txt", f"text {i}")
    shards = project.run(until="ingest").stage("ingest").shards_computed
    assert 1 < shards < 15
    put(project, "300a.txt", "new")
    outcome = project.run()
    assert (outcome.stage("ingest").shards_computed, outcome.stage("ingest").shards_reused) == (1, shards - 1)
    assert outcome.texts == [*(f"text {i}" for i in range(301)), "new", *(f"text {i}" for i in range(301, 600))]
    assert len(table(outcome, "files")) == 601


def test_a_file_that_changes_under_the_reader_is_not_cached(project):
    path = project.write("data/a.jsonl", ["old"])
    run = Run.start(project.recipe())
    with pytest.raises(PassingFault, match=r"a\.jsonl changed while"):
        run_stage(run, "ingest", Workers(0), progress=lambda *_: path.write_text('{"text": "new"}'))
    project.write("data/a.jsonl", ["old"])
    assert project.run().texts == ["old"]


def test_a_glob_does_not_reach_into_the_store(project):
    project.write("data/a.json", ["text"])
    project.run()
    assert list(match_local("**/*.json", project.folder)) == ["data/a.json"]
    assert match_local("store/releases/**/*.parquet", project.folder)


def test_an_unknown_kind_of_file_is_named(read):
    with pytest.raises(InputError, match=r"notes\.docx: its name does not tell its format"):
        read("notes.docx", "PK")


@pytest.mark.parametrize("wrong", [{"format": "jsonlines"}, {"encoding": "utf-9"}, {"encoding": "base64"}])
def test_format_and_encoding_are_checked_before_any_work(project, wrong):
    (key,) = wrong
    with pytest.raises(InputError, match=f"sources.0: unknown {key}"):
        load_recipe(project.recipe(sources=[{"name": "a", "path": "absent", **wrong}]))
    with pytest.raises(InputError, match=f"quality.fit: unknown {key}"):
        read_examples("fit_quality", "quality.fit", [FileSet(path="absent", **wrong)])


def test_examples_keep_their_order_and_refuse_a_bad_record(project):
    def read_all():
        (step,) = read_examples("fit", "quality.fit", [FileSet(path="z.jsonl"), FileSet(path="a.jsonl")]).steps
        inputs = {name: find_files(files.pattern, project.folder, files.setting) for name, files in step.shared.items()}
        for job in split_by_file(Job(step.settings, inputs)):
            ingest(job, project.folder)
            yield from pq.read_table(project.folder / "records-0000000.parquet").select(["source", "file"]).to_pylist()

    project.write("z.jsonl", ["one", ""])
    project.write("a.jsonl", ["two"])
    assert [tuple(row.values()) for row in read_all()] == [("0", "z.jsonl"), ("0", "z.jsonl"), ("1", "a.jsonl")]
    project.write("a.jsonl", ["two", {"body": "three"}])
    with pytest.raises(InputError, match=r"quality\.fit: a\.jsonl:2: it has no field 'text'"):
        list(read_all())
