"""Planning and computing shares, without Airflow."""

import pytest

from corpusmill.dedup import splits
from corpusmill.errors import InputError
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.shares import Plan, plan_shares, run_share, shared_steps
from corpusmill.pipeline.workers import Workers
from tests.support import Outcome, Project, prose

HERE = Workers(0), lambda *_: None
EAGER = {"task_mb": 1e-6, "max_tasks": 3}


def write_shards(project, count):
    for i in range(count):
        project.write(f"data/{i}.jsonl", [prose(i), prose(i + 1), prose("common") + " " + prose(-i, 16)])


def spread(run, stage):
    """What the stage's tasks do. Each opens the run anew, as on another machine."""
    steps, plans = shared_steps(run.stages[stage]), []
    while steps and (plan := plan_shares(Run.at(run.reference), stage, steps, *HERE)):
        plans.append(plan)
        for share in range(plan.shares):
            assert run_share(Run.at(run.reference), stage, plan, share, *HERE)
        steps = steps[steps.index(plan.step) + 1 :]
    computed = set()
    run_stage(Run.at(run.reference), stage, Workers(0), lambda step, *_: computed.add(step))
    assert not computed & {plan.step for plan in plans}
    return plans


def test_shards_and_hash_partitions_are_shared_out_and_give_the_same_release(project, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(splits, "GROUP_BYTES", 1)
    alone = Project(tmp_path_factory.mktemp("alone"))
    write_shards(project, 4)
    write_shards(alone, 4)
    run = Run.start(project.recipe(exact_dedup={}, airflow=EAGER))
    plans = [plan for stage in run.stages if not stage.startswith("gate_") for plan in spread(run, stage)]
    assert {Plan(step, 3) for step in ("ingest", "exact_dedup.match", "release.documents")} <= set(plans)
    assert "exact_dedup.report" not in dict(plans)
    assert Outcome(run).ledger == alone.run(exact_dedup={}).ledger
    assert len(Outcome(run).texts) == 9


def test_one_plan_passes_all_the_steps_that_are_small_or_stored(project):
    write_shards(project, 4)
    small = project.run(exact_dedup={}, airflow={"max_tasks": 3}, until="select").run
    assert spread(small, "exact_dedup") == []
    project.write("data/new.jsonl", [prose("new")])
    assert spread(Run.start(project.recipe(airflow=EAGER)), "ingest") == []


def test_planning_a_stage_again_takes_in_new_files(project):
    write_shards(project, 2)
    run = Run.start(project.recipe(airflow=EAGER))
    assert spread(run, "ingest") == [Plan("ingest", 2)]
    write_shards(project, 9)
    assert spread(run, "ingest") == [Plan("ingest", 3)]


def test_a_share_that_fails_leaves_its_error_for_the_report(project):
    write_shards(project, 1)
    (project.folder / "data/1.parquet").write_bytes(b"PAR1 and no more")
    run = Run.start(project.recipe(airflow=EAGER))
    with pytest.raises(InputError):
        spread(run, "ingest")
    assert "1.parquet" in Run.at(run.reference).result("ingest").error
