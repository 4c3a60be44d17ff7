"""What users wait for, through the command line, the DAG and the Report tab, on 1 MB and on 1 GB of generated text.

Usage: python -m benchmarks.commands [MEGABYTES ...]
"""

import shutil
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from benchmarks.generated import write_corpus
from benchmarks.harness import SETS, command, print_table, write_recipe
from benchmarks.recipes import every_stage, short_chain
from tests.airflow.server import serving
from tests.support import Project


def through_the_command_line(folder, size):
    recipe, costs = folder / "recipe.yaml", {}

    def measure(title, *arguments):
        costs[title] = command(*arguments)

    measure("`--help`", "--help")
    measure("`check`", "check", recipe)
    measure("`run` to a release", "run", recipe)
    measure("`run`, nothing changed", "run", recipe)
    write_corpus(folder / "data", SETS["en"], size / 100, files=1, seed=1)
    measure("`run`, 1% added", "run", recipe)
    measure("`run`, a threshold changed", "run", recipe, "--set", "quality.keep_fraction=0.8")
    # A share's cutoff moves with every refresh, and takes some shards of the release along. A fixed limit does not.
    fixed = [
        "perplexity.keep_fraction=null",
        "perplexity.max=3000",
        "quality.keep_fraction=null",
        "quality.min_score=0.001",
    ]
    fixed = [part for change in fixed for part in ("--set", change)]
    command("run", recipe, *fixed)
    write_corpus(folder / "data", SETS["en"], size / 100, files=1, seed=2)
    measure("`run`, 1% added, with limits in place of shares", "run", recipe, *fixed)
    measure("`explain`", "explain", recipe, "0-24")
    measure("`calibrate`", "calibrate", recipe, "quality")
    measure("`report`", "report", recipe, "--out", folder / "report.html")
    measure("`diff`", "diff", recipe, "v1", "candidate-1")
    measure("`verify`", "verify", recipe, "v1")
    measure("`export`", "export", recipe, "--out", folder / "export.jsonl")
    measure("`gc`", "gc", recipe)
    measure("`audit`", "audit", folder / "data")
    for added in (folder / "data").glob("part-[12]-*"):
        added.unlink()
    shutil.rmtree(folder / "store")
    return costs


def through_airflow(folder):
    """Wall seconds under a real scheduler."""
    seconds = {}
    with serving(Project(folder)) as server:
        for title in ("DAG to a release", "DAG, nothing changed"):
            run = server.trigger("bench")
            assert server.outcome(run) == "success"
            ended = server.runs("bench")[-1]
            start, end = (datetime.fromisoformat(ended[key]) for key in ("queued_at", "end_date"))
            seconds[title] = (end - start).total_seconds()
        pages = f"{server.url}/corpusmill/dags/bench/runs/{quote(run['dag_run_id'])}"
        for title, page in [("Report tab", "report"), ("Report tab, again", "report"), ("Search", "document?q=0-24")]:
            started = time.monotonic()
            server.api.get(f"{pages}/{page}").raise_for_status()
            seconds[title] = time.monotonic() - started
    return seconds


def main(sizes):
    columns, header = [], ["Action"]
    for size in sizes:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_corpus(folder / "data", SETS["en"], size, files=max(round(size / 50), 1))
            scorers = {name: every_stage(folder)[name] for name in ("clean", "perplexity", "quality")}
            write_recipe(folder, **short_chain("en") | scorers | {"tokenize": False})
            costs = through_the_command_line(folder, size)
            column = {title: [cost.seconds, cost.cpu_seconds, cost.peak_mb] for title, cost in costs.items()}
            columns.append(column | {title: [wall, "", ""] for title, wall in through_airflow(folder).items()})
            header += [f"{size:,g} MB: wall s", "CPU s", "Peak MB"]
    rows = [[title, *(cell for column in columns for cell in column[title])] for title in columns[0]]
    print_table("Commands and pages, with a worker for each core", header, rows)


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [1, 1000])
