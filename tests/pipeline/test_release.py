"""What other programs rely on."""

from pathlib import Path

import pyarrow.parquet as pq

from tests.support import prose


def test_the_columns(project):
    project.write("data/a.jsonl", [{"id": 7, "text": "cat", "url": "https://example.org/", "year": 2020}, "cat"])
    outcome = project.run(exact_dedup={})
    kept, copy = outcome.ledger
    assert outcome.documents == [
        {
            "uid": kept["uid"],
            "id": "7",
            "text": "cat",
            "source": "data",
            "language": None,
            "url": "https://example.org/",
            "metadata": '{"year":2020}',
        }
    ]
    expected = {"id": "1", "source": "data", "file": "a.jsonl", "record": 2, "kept": False, "stage": "exact_dedup"}
    expected |= {"reason": "exact_duplicate", "duplicate_of": kept["uid"], "similarity": 1, "language": None}
    assert {column: copy[column] for column in expected} == expected


def test_an_empty_part_has_no_row_group_and_later_stages_read_it(project):
    """`datasets` takes its batch size from a file's first row group, and fails if that is 0."""
    for name in "ab":
        project.write(f"data/{name}.jsonl", [prose(1), prose(2)])
    project.write("data/c.jsonl", [])
    outcome = project.run(exact_dedup={}, tokenize={})
    parts = [pq.read_metadata(path) for path in sorted(Path(outcome.path).glob("*/*.parquet"))]
    assert [part.num_row_groups for part in parts] == [1, 0, 0, 1, 1, 0]
    assert len(outcome.documents) == outcome.stage("pack").counts["documents_out"] == 2
