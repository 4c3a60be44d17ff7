"""The DAGs in a real Airflow, without a scheduler."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpusmill.cli.airflow import LocalAirflow
from corpusmill.recipe_files import open_versions
from tests.support import Project, corpusmill, demo_sections, prose

ROOT = Path(__file__).parents[2]

DESCRIBE = """
import json, sys
from airflow.dag_processing.dagbag import DagBag
before = set(sys.modules)
bag = DagBag(sys.argv[1])
print(json.dumps({
    "errors": bag.import_errors,
    "imported": sorted({name.partition(".")[0] for name in set(sys.modules) - before}),
    "dags": {
        name: {
            "upstream": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
            "undocumented": [task.task_id for task in dag.tasks if not task.doc_md],
            "params": {key: dag.params.get_param(key).serialize() for key in dag.params},
            "timetable": type(dag.timetable).__name__,
            "shown_as": dag.dag_display_name,
        }
        for name, dag in bag.dags.items()
    },
}, default=str))
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow") / "demo"
    done = corpusmill("demo", folder)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_the_demo_shows_the_funnel_the_release_and_a_sample(demo):
    for part in ("near_duplicate 2", "demo/v1", "demo/tokens-1", "demo/model-1", "A sample from the model"):
        assert part in demo[1]


def test_the_dag_and_the_command_give_the_same_release(demo, project):
    by_dag = open_versions(demo[0] / "demo.yaml").latest()
    assert project.run(gated=True, **demo_sections(project)).run.versions.latest().files == by_dag.files


def test_a_dag_of_ones_own_trains_on_a_pinned_release(demo):
    project = Project(demo[0])
    project.write("data/a.jsonl", [prose(i) for i in range(60)])
    project.run(name="web", store="web-store")
    project.write("data/b.jsonl", [prose(i) for i in range(60, 70)])
    assert project.run(name="web", store="web-store").release == "web/v2"
    recipe = project.recipe_file.rename(project.folder / "web.yaml")
    airflow = LocalAirflow(project.folder / ".airflow", [])
    shutil.copy(ROOT / "docs/examples/own_dags.py", airflow.home / "dags")
    with airflow.command("dags", "test", "train_on_v1") as process:
        assert process.wait() == 0, airflow.log_file("dags").read_text()
    versions = open_versions(recipe)
    assert (versions.latest("model").made_from, versions.latest("tokens").made_from) == ("web/tokens-1", "web/v1")


def test_the_docs_show_that_dag():
    assert (ROOT / "docs/examples/own_dags.py").read_text().partition("\n\n")[2] in (
        ROOT / "docs/airflow.md"
    ).read_text()


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    """Recipes whose data does not exist, since parsing must not touch any."""
    folder = tmp_path_factory.mktemp("recipes")
    shutil.copy(ROOT / "src/corpusmill/sample/demo.yaml", folder)
    source = "sources: [{name: a, path: nowhere}]\n"
    (folder / "both.yaml").write_text(f"name: both\n{source}schedule: {{cron: '@daily', assets: ['s3://crawl']}}")
    (folder / "typo.yaml").write_text(f"name: typo\n{source}near_dedupe: {{}}")
    (folder / "twin.yaml").write_text(f"name: demo\n{source}")
    (folder / "unrelated.yaml").write_text("services: {}")
    environment = LocalAirflow(folder / ".airflow", [folder]).environment
    output = subprocess.check_output([sys.executable, "-c", DESCRIBE, ROOT / "dags"], env=environment, text=True)
    return json.loads(output.splitlines()[-1])


def test_a_broken_recipe_shows_its_error_and_leaves_the_others_alone(parsed):
    assert parsed["errors"] == {}
    assert set(parsed["dags"]) == {"both", "both_promote", "demo", "demo_promote", "demo_ablate", "demo_broken", "typo"}
    assert "Did you mean 'near_dedup'?" in parsed["dags"]["typo"]["shown_as"]
    assert "demo.yaml already makes a DAG named demo" in parsed["dags"]["demo_broken"]["shown_as"]
    assert parsed["dags"]["both"]["timetable"] == "AssetOrTimeSchedule"


def test_parsing_imports_nothing_heavy(parsed):
    heavy = {"numpy", "pyarrow", "numba", "pandas", "torch", "great_expectations", "fasttext", "kenlm", "matplotlib"}
    assert "corpusmill" in parsed["imported"]
    assert not heavy & set(parsed["imported"])


def test_scorers_run_side_by_side_between_the_gates(parsed):
    demo = parsed["dags"]["demo"]
    assert demo["upstream"]["clean"] == ["gate_input"]
    assert demo["upstream"]["select"] == ["contamination", "dsir", "heuristics", "perplexity", "quality", "toxicity"]
    assert demo["upstream"]["release"] == ["gate_corpus"]
    assert demo["undocumented"] == []


def test_the_form_has_the_recipes_thresholds_typed_and_described(parsed):
    params = parsed["dags"]["demo"]["params"]
    assert (params["perplexity_keep_fraction"]["value"], params["near_dedup_threshold"]["value"]) == (0.99, 0.8)
    assert params["quality_min_score"]["schema"].items() >= {"type": "number", "minimum": 0, "maximum": 1}.items()
    assert params["gates_limits_html"]["value"] == 0.1
    assert all(param["description"] for param in params.values())
