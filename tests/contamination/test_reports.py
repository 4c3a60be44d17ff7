import json

from typer.testing import CliRunner

from corpusmill.cli.main import app
from corpusmill.errors import InputError
from tests.contamination.leaks import BEES, FERRY, KITES, buried, search
from tests.support import corpusmill, prose


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_audit_tells_which_items_are_in_some_files(project):
    benchmark = project.write(
        "quiz.jsonl", [{"id": name, "prompt": text} for name, text in (("k", KITES), ("b", BEES))]
    )
    project.write("data/a.jsonl", [prose(1), buried(f"{KITES[:-1]} \x1b[31m?"), {"body": "no text"}])
    done = corpusmill("audit", "data", "--benchmark", benchmark, "--out", "found", cwd=project.folder)
    assert done.returncode == 0, done.stderr
    assert "Searched 2 documents. Records that gave no document: 1 missing_text." in done.stdout
    assert "quiz/k: confirmed_by_ngram (coverage 1.00) in data/a.jsonl:2" in done.stdout
    assert "\x1b" not in done.stdout
    quiz = json.loads((project.folder / "found" / "benchmarks.json").read_text())["benchmarks"]["quiz"]
    assert (quiz["contaminated_share"], quiz["clean_items"]) == (0.5, ["b"])
    assert quiz["histograms"]["coverage"] == [1, *[0] * 18, 1]


def test_audit_takes_a_release_by_folder_or_by_name(project):
    outcome = search(project, [buried(KITES), buried(FERRY)], [KITES])
    benchmark = project.write("two.jsonl", [KITES, FERRY])
    for release in ([outcome.path], [outcome.release, "--recipe", project.recipe_file]):
        found = json.loads(corpusmill("audit", *release, "--benchmark", benchmark, "--json").stdout)
        assert [item["decision"] for item in found["items"]] == ["clean", "confirmed_by_ngram"]


def test_audit_takes_the_options_wherever_a_benchmark_keeps_them(project):
    options = ["鲸是鱼类", "蝙蝠是鸟类", "海豚是哺乳动物", "企鹅会飞"]
    data = project.write("data/a.jsonl", ["正确的是\n" + "\n".join(map("{}. {}".format, "ABCD", options))])
    nested = project.write("nested.jsonl", [{"question": "正确的是", "choices": {"text": options}}])
    columns = project.folder / "columns.csv"
    columns.write_text(f",Question,A,B,C,D,Answer\n0,正确的是,{','.join(options)},C\n", encoding="utf-8")
    found = json.loads(invoke("audit", data, "--benchmark", nested, "--benchmark", columns, "--json").stdout)
    assert [item["decision"] for item in found["items"]] == ["confirmed_by_ngram"] * 2


def test_audit_refuses_what_would_look_like_a_clean_result(project):
    data, benchmark = project.write("data/a.jsonl", [{"words": KITES}]), project.write("quiz.jsonl", [KITES])
    for arguments, message in [
        (["--benchmark", benchmark], "--text-field"),
        (["--benchmark", data], "--field"),
        (["--benchmark", project.folder / "absent.jsonl"], "--benchmark: no file"),
        (["--benchmark", benchmark, "--sample", "0.5"], "leave out --sample"),
        (["--semantic"], "go with --benchmark"),
    ]:
        error = invoke("audit", data if message == "--text-field" else benchmark, *arguments).exception
        assert isinstance(error, InputError)
        assert message in str(error)


def test_the_report_shows_evidence_as_text_and_the_manifest_quotes_none(project):
    item = f"{KITES} <script>alert(1)</script>"
    outcome = search(project, [buried(item), prose(1)], [item, BEES])
    page, folder = project.folder / "report.html", project.folder / "found"
    assert invoke("report", project.recipe_file, "--out", page, "--items", folder).exit_code == 0
    html = page.read_text()
    assert "quiz: 1 of 2 items are in the corpus (50.0%)." in html
    assert "&lt;script&gt;alert(1)" in html
    assert "<script>alert" not in html
    assert json.loads((folder / "items.jsonl").read_text().splitlines()[0])["matched_text"] == item
    assert "Marisol" not in (outcome.path / "manifest.json").read_text()


def test_calibrate_shows_the_coverage_threshold(project):
    search(project, [buried(KITES), prose(1)], [KITES])
    shown = invoke("calibrate", project.recipe_file, "contamination").stdout
    assert "≤ 0.6 (the recipe's)" in shown
    assert "Marisol sews 14 kites" in shown
