"""What a worker fetches from S3, and what it keeps."""

import os

import pytest

from corpusmill.store import copies, remote
from tests.support import prose


def test_the_copies_used_longest_ago_go_once_the_folder_is_full(tmp_path, monkeypatch):
    monkeypatch.setenv(copies.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv(copies.SIZE_VARIABLE, "250e-9")
    files = [copies.local_copy(str(used), "file", lambda path: path.write_bytes(bytes(100))) for used in range(4)]
    for used, file in enumerate(files):
        os.utime(file.parent, (used, used))
    with copies.private_folder():
        copies.local_copy("0", "file", pytest.fail)
    assert [file.exists() for file in files] == [True, False, False, True]


@pytest.mark.cluster
def test_stages_that_read_ranges_give_what_they_give_from_a_folder(project, bucket, monkeypatch):
    monkeypatch.setattr(remote, "_BYTES_WORTH_RANGES", 0)
    for number in range(2):
        project.write(f"data/{number}.jsonl", [prose(number, 400), prose("both", 400), prose(2, 400) + "!" * number])
    sections = {"exact_dedup": {}, "near_dedup": {}, "tokenize": {"tokenizer": "char"}}
    there, here = (project.run(store=store, **sections) for store in (bucket, "store"))
    assert (there.ledger, len(there.texts)) == (here.ledger, 4)
    assert there.stage("pack").basis == here.stage("pack").basis
