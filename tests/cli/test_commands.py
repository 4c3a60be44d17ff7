import gzip
import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from corpusmill.recipe_files import load_recipe
from tests.support import corpusmill, demo_sections, prose

HOSTILE = "<script>alert(1)</script> \x1b[2J {{ 7 * 7 }} [red]"


@pytest.fixture(autouse=True)
def _jobs_run_here(monkeypatch):
    """A worker process for each command would import Great Expectations anew each time."""
    monkeypatch.setattr("corpusmill.pipeline.workers._cores", lambda: 0)


def test_help_imports_nothing_heavy():
    code = "import sys, corpusmill.cli.main; print({'numpy', 'pyarrow', 'pydantic', 'airflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_json_is_alone_on_stdout(project):
    project.write("data/a.jsonl", [prose(1), prose(2), prose(1)])
    done = corpusmill("run", project.recipe(exact_dedup={}, tokenize={}), "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["release"]) == (0, "test/v1")
    assert pq.read_table(Path(result["path"], "documents"))["text"].to_pylist() == [prose(1), prose(2)]
    assert Path(result["tokens_path"], "train.bin").exists()
    stages = {stage["name"]: (stage["documents_in"], stage["documents_out"]) for stage in result["stages"]}
    assert (stages["gate_input"], stages["exact_dedup"], stages["gate_corpus"]) == ((3, 3), (3, 2), (2, 2))


def test_json_reports_a_refused_recipe(project):
    done = corpusmill("run", project.recipe(near_dedupe={}), "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["release"], result["stages"]) == (2, None, [])
    assert "Did you mean 'near_dedup'?" in result["error"]


def test_a_failed_gate_publishes_nothing_and_its_documents_can_be_examined(project, cli):
    project.write("data/a.jsonl", [{"id": "wiki-1", "text": "代数-{zh-cn:域;zh-tw:体}-的性质" + HOSTILE}, prose(1)])
    error = cli("run", project.recipe(), status=1)
    assert "gate_corpus failed" in error
    assert "\x1b" not in error
    assert "Nothing is published" in cli("releases", "recipe.yaml")
    explained = cli("explain", "recipe.yaml", "wiki-1")
    assert "data/a.jsonl:1" in explained
    assert "which did not reach a release" in explained
    assert "\\x1b[2J {{ 7 * 7 }} [red]" in explained
    cli("report", "recipe.yaml", "--out", "report.html")
    page = Path("report.html").read_text()
    assert "gate_corpus failed" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert cli("run", "recipe.yaml", "--set", "gates.enforce=false").count("test/candidate-1") > 0


def test_check_names_every_missing_file(project, cli):
    project.recipe(language={"model": "lid.bin"})
    error = cli("check", "recipe.yaml", status=2)
    assert "no file matches 'data'" in error
    assert "language.model" in error
    project.write("data/a.jsonl", ["text"])
    assert "1 file" in cli("check", project.recipe())


@pytest.mark.parametrize("field", ["text", "content"])
def test_init_writes_a_recipe_that_runs(project, cli, field):
    project.write("my files/猫.jsonl", [{field: prose(1)}, {field: prose(1)}, {field: "猫坐在垫子上，看着窗外的鸟。"}])
    cli("init", "my corpus", "--source", "my files/*.jsonl")
    result = json.loads(cli("run", "my corpus/recipe.yaml", "--json"))
    assert (result["release"], result["stages"][-1]["documents_out"]) == ("my-corpus/v1", 2)
    assert "exists already" in cli("init", "my corpus", "--source", "my files", status=2)


@pytest.mark.parametrize("source", [".", "**"])
def test_init_in_the_folder_of_the_data_leaves_out_the_recipe_and_other_strays(project, cli, source):
    project.write("2026/a.jsonl", [prose(1)])
    Path("b.txt").write_text(prose(2))
    Path("fetch.py").write_text("print()")
    assert "Left out 1 of no known format, such as fetch.py" in cli("init", ".", "--source", source)
    result = json.loads(cli("run", "recipe.yaml", "--json"))
    assert pq.read_table(Path(result["path"], "documents"))["text"].to_pylist() == [prose(1), prose(2)]


def test_every_section_that_init_leaves_commented_can_be_switched_on(project, cli):
    project.write("a.jsonl", [prose(1)])
    cli("init", "corpus", "--source", "a.jsonl")
    recipe = Path("corpus/recipe.yaml")
    recipe.write_text(re.sub(r"^# (?= *[a-z_]+:)", "", recipe.read_text(), flags=re.MULTILINE))
    assert [name for name, section in load_recipe(recipe) if section is None] == []


def test_init_notices_a_glob_that_the_shell_expanded(cli):
    assert "put it in quotes" in cli("init", "corpus", "--source", "a.jsonl", "b.jsonl", status=2)


def test_init_asks_for_an_unusual_text_field(project, cli):
    project.write("a.jsonl", [{"正文": "猫"}])
    error = cli("init", "corpus", "--source", "a.jsonl", status=2)
    assert "正文" in error
    assert "--text-field" in error


def test_init_takes_the_encoding_and_format_that_it_asks_for(cli):
    Path("export.dat").write_text("content\n猫坐在垫子上，看着窗外的鸟。\n", encoding="gb18030")
    arguments = ["init", "corpus", "--source", "export.dat"]
    assert "set --format" in cli(*arguments, status=2)
    assert "set --encoding" in cli(*arguments, "--format", "csv", "--text-field", "content", status=2)
    assert "unknown encoding" in cli(*arguments, "--encoding", "chinese-ish", status=2)
    cli(*arguments, "--format", "csv", "--encoding", "gb18030")
    (source,) = load_recipe(Path("corpus/recipe.yaml")).sources
    assert (source.format, source.encoding, source.text_field) == ("csv", "gb18030", ("content",))


def test_check_tries_the_first_records_of_sources_and_benchmarks(project, cli):
    project.write("data/a.jsonl", [{"title": "no text"}, prose(1)])
    project.write("quiz.jsonl", [{"question": prose(2)}])
    project.recipe(contamination={"benchmarks": [{"name": "quiz", "path": "quiz.jsonl", "fields": ["question"]}]})
    assert "is sound" in cli("check", "recipe.yaml")
    assert "no field 'body'" in cli("check", "recipe.yaml", "--set", "sources.0.text_field=body", status=2)
    error = cli("check", "recipe.yaml", "--set", "contamination.benchmarks.0.fields=[problem]", status=2)
    assert "benchmarks.quiz: quiz.jsonl:1: it has no field 'problem'" in error


def test_audit_finds_the_text_field_and_leaves_out_the_strays_in_a_folder(project, cli):
    project.write("data/a.jsonl", [{"content": prose(1)}, {"content": prose(2)}])
    Path("data/LICENSE").write_text("Anyone may use it.")
    assert cli("audit", "data", "--json") == cli("audit", "data/*.jsonl", "--text-field", "content", "--json")
    assert "unknown encoding" in cli("audit", "data", "--encoding", "chinese-ish", status=2)


def test_export_does_not_write_json_under_another_formats_name(project, cli):
    project.write("data/a.jsonl", [prose(1)])
    project.run()
    assert "writes JSON Lines" in cli("export", "recipe.yaml", "--out", "all.parquet", status=2)
    assert not Path("all.parquet").exists()


def test_version(cli):
    assert cli("--version") == f"corpusmill {metadata.version('corpusmill')}\n"


def test_explain_and_the_report_say_why(project, cli):
    cli("run", project.recipe(**demo_sections(project)))
    edited = cli("explain", "recipe.yaml", "zh-copy-edited")
    for part in ("Dropped at near_dedup: near_duplicate", "limit 0.8", "zh-03", "[-二十九天半-][+一个月+]"):
        assert part in edited
    assert "quality_score (value" in cli("explain", "recipe.yaml", "en-spam")
    assert "repeated_paragraph: This article is part" in cli("explain", "recipe.yaml", "en-08")
    assert "invalid_json" in cli("explain", "recipe.yaml", "articles/en.jsonl:31")
    like = "As the moon travels around us, we see more or less of the side that is lit"
    assert "en-03: Kept" in cli("explain", "recipe.yaml", "--like", like, "--limit", 2)
    assert "no record" in cli("explain", "recipe.yaml", "nobody", status=2)
    cli("report", "recipe.yaml")
    page = Path("report.html").read_text()
    for part in ("Funnel", "Detectors", "Documents nearest the threshold", "zh-copy-edited", "Lineage", "<svg"):
        assert part in page
    assert " src=" not in page


@pytest.fixture
def versions(project, cli):
    """v1 has a duplicate that v2 drops, and v2 has a new document."""
    project.write("data/a.jsonl", [prose(1), prose(1), {"id": "x", "text": prose(2), "year": 2020}])
    cli("run", project.recipe())
    project.write("data/b.jsonl", [{"id": "new", "text": prose(3)}])
    cli("run", project.recipe(exact_dedup={}))
    return lambda: {entry["name"]: entry for entry in json.loads(cli("releases", "recipe.yaml", "--json"))}


def latest(versions):
    return next(name for name, entry in versions().items() if entry["latest"])


def test_diff(cli, versions):
    shown = cli("diff", "recipe.yaml", "v1", "v2")
    for part in ("1 added, 1 removed", "new in the sources", "exact_dedup: exact_duplicate", "exact_dedup."):
        assert part in shown
    assert cli("diff", "test/v1", versions()["test/v2"]["path"]) == shown


def test_a_candidate_becomes_the_latest_only_by_promotion_and_a_sample_never(cli, versions):
    cli("run", "recipe.yaml", "--set", "exact_dedup=false")
    assert latest(versions) == "test/v2"
    cli("promote", "recipe.yaml", "candidate-1", "--reason", "copies are wanted")
    assert latest(versions) == "test/v3"
    assert versions()["test/v3"]["overrides"] == {"exact_dedup": False}
    assert versions()["test/v3"]["approvals"][0]["reason"] == "copies are wanted"
    cli("run", "recipe.yaml", "--set", "sample=0.9", "--publish")
    assert "only a sample" in cli("promote", "recipe.yaml", status=2)
    cli("promote", "recipe.yaml", "v1")
    assert latest(versions) == "test/v1"


def test_export_and_the_card(cli, versions):
    cli("export", "recipe.yaml", "--out", "out.jsonl.gz")
    rows = [json.loads(line) for line in gzip.decompress(Path("out.jsonl.gz").read_bytes()).splitlines()]
    assert [row["text"] for row in rows] == [prose(1), prose(2), prose(3)]
    assert rows[1]["metadata"] == {"year": 2020}
    assert "| exact_dedup | exact_duplicate | 1 |" in Path(versions()["test/v2"]["path"], "README.md").read_text()


def test_verify_finds_a_changed_byte(cli, versions):
    assert cli("verify", "recipe.yaml").count("intact") == 2
    part = Path(versions()["test/v1"]["path"], "documents/part-00000.parquet")
    part.chmod(0o644)
    part.write_bytes(part.read_bytes().replace(b"PAR1", b"PAR2", 1))
    assert "test/v1: documents/part-00000.parquet is missing or damaged" in cli("verify", "recipe.yaml", status=2)


def test_gc_is_a_dry_run_by_default_and_spares_what_is_needed(project, cli, versions):
    def files():
        return {path for path in Path("store").rglob("*") if path.is_file()}

    before = files()
    assert "releases/test/v1" in cli("gc", "recipe.yaml", "--keep", 1)
    assert files() == before
    cli("gc", "recipe.yaml", "--keep", 1, "--delete")
    assert list(versions()) == ["test/v2"]
    assert any("artifacts" in path.parts for path in before - files())
    cli("verify", "recipe.yaml")
    assert not any(stage["shards_computed"] for stage in json.loads(cli("run", "recipe.yaml", "--json"))["stages"])


def test_gc_spares_a_run_between_two_stages_and_a_release_that_a_recipe_pins(project, cli, versions):
    project.write("data/c.jsonl", [prose(4)])
    waiting = project.run(until="clean", clean={}, exact_dedup={"against": "test/v1"}).run
    cli("run", project.recipe(exact_dedup={}))
    cli("gc", "recipe.yaml", "--keep", 1, "--delete")
    assert all(blob.is_intact() for blob in waiting.blobs(waiting.pipeline.corpus_after["clean"].text))
    assert set(versions()) == {"test/v1", "test/v3"}
