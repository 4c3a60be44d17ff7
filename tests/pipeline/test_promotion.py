import pyarrow.parquet as pq

from corpusmill.pipeline.promotion import promote
from tests.support import prose


def test_a_refresh_undoes_a_rollback_only_with_other_documents(project):
    project.write("data/a.jsonl", [prose(1)])
    versions = project.run().run.versions
    project.write("data/b.jsonl", ["regretted"])
    assert project.run().release == "test/v2"
    promote(versions, "v1", "admin", "b is junk")
    project.run()
    assert (versions.latest().name, versions.names("release")) == ("test/v1", ["test/v1", "test/v2"])
    project.write("data/b.jsonl", [prose(2)])
    project.run()
    assert versions.latest().name == "test/v3"
    assert pq.read_table(f"{versions.location('test/v3')}/documents")["text"].to_pylist() == [prose(1), prose(2)]


def test_the_card_counts_each_source_and_quotes_decisions_verbatim(project):
    project.write("data/a.jsonl", [prose(1), prose(1), prose(2)])
    versions = project.run(gated=True, overrides={"exact_dedup": {}}).run.versions
    card = project.folder / versions.location(promote(versions, None, "admin", "<b>yes</b>\n# no").name) / "README.md"
    for line in ("| data | 3 | 2 |", "    promotion, by admin: <b>yes</b>\\n# no"):
        assert line in card.read_text().splitlines()
