"""A store of each format so far still opens, and takes a refresh."""

import json
import tarfile
from pathlib import Path

import pytest

from corpusmill.store.base import FORMAT
from tests.store.archive import SECTIONS, TEXTS, write_sources
from tests.support import corpusmill, prose


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_store_written_earlier_is_read_and_added_to(project, version):
    with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.gz")) as archive:
        archive.extractall(project.folder, filter="data")
    recipe, exported = project.recipe(**SECTIONS), project.folder / "all.jsonl"
    assert not corpusmill("export", recipe, "--out", exported).returncode
    assert [json.loads(line)["text"] for line in exported.read_text().splitlines()] == TEXTS
    assert "exact_dedup" in corpusmill("explain", recipe, "copy").stdout

    write_sources(project)
    project.write("data/b.jsonl", [prose("new")])
    refreshed = project.run(gated=True, **SECTIONS)
    assert (refreshed.release, refreshed.stage("gate_corpus").compared_with) == ("test/v2", "test/v1")
    assert not corpusmill("gc", recipe, "--delete").returncode
    assert corpusmill("verify", recipe).stdout.count("intact") == 2
