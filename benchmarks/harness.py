"""Timing corpusmill's stages and the peers on the same text.

Speeds are MB of UTF-8 text per CPU-second, with one worker and without start-up: the median of `REPEATS` runs.
"""

import fcntl
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import CACHE, read_set
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers

REPEATS = int(os.environ.get("REPEATS", "3"))
SETS = {"en": "web_main_content", "zh": "zhwiki"}
PEERS = Path(__file__).parent / "peers"
_MEASURE = """
import resource, subprocess, sys, time
started = time.monotonic()
status, used = subprocess.call(sys.argv[1:]), resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", [used.ru_utime + used.ru_stime, time.monotonic() - started, used.ru_maxrss / 1e3], file=sys.stderr)
sys.exit(status)
"""


def sample(name, limit_mb=None):
    """A set's records, up to a size."""
    records, size = [], 0
    for record in read_set(name):
        if limit_mb and size >= limit_mb * 1e6:
            break
        records.append(record)
        size += len(record["text"].encode())
    return records


def megabytes(records):
    return sum(len(record["text"].encode()) for record in records) / 1e6


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def cpu_seconds(function):
    """The median CPU time of a call in this process, after one call to warm up."""
    function()
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return statistics.median(times)


def write_recipe(folder, **sections):
    recipe = {"name": "bench", "sources": [{"name": "data", "path": "data"}], **sections}
    (folder / "recipe.yaml").write_text(json.dumps(recipe, default=str))
    return folder / "recipe.yaml"


class Cost(NamedTuple):
    cpu_seconds: float
    seconds: float
    peak_mb: float
    """Of the largest process."""
    output: str


def command(*arguments):
    """What a `corpusmill` command costs, with its start-up and its workers."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        # A child's peak starts from its parent's size, so a small process stands between the two.
        measured = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "corpusmill", *map(str, arguments)]
        status = subprocess.run(measured, stdout=output, stderr=log).returncode
        output.seek(0), log.seek(0)
        if status:
            sys.exit(log.read())
        return Cost(*json.loads(log.readlines()[-1]), output.read())


def run_recipe(folder, until, *, gated=False, **sections):
    """Run real stages in this process on `folder`/data, up to the stage `until`."""
    run = Run.start(write_recipe(folder, **sections))
    for name in run.stages:
        if gated or name == until or not name.startswith("gate_"):
            run_stage(run, name, Workers(0))
        if name == until:
            break
    return run


def stage_seconds(records, until, **sections):
    """Each stage's CPU seconds, from its input shards to its published artifacts, in a new store each time."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_jsonl(folder / "data" / "part.jsonl", records)
        _warm_up, *runs = (run_recipe(folder, until, store=f"store-{i}", **sections) for i in range(REPEATS + 1))
        stages = [result.name for result in runs[0].results()]
        return {stage: statistics.median(run.result(stage).cpu_seconds for run in runs) for stage in stages}


def peer_python(peer):
    """The interpreter of an environment that holds benchmarks/peers/<peer>.txt, which is made on first use."""
    folder, requirements = CACHE / "peers" / peer, PEERS / f"{peer}.txt"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != requirements.read_text():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", requirements], check=True)
            installed.write_text(requirements.read_text())
    return python


def run_peer(peer, script, *arguments):
    """Run benchmarks/peers/<script> in the peer's environment. It prints its result as JSON on its last line."""
    (CACHE / "nltk" / "tokenizers" / "punkt" / "PY3").mkdir(parents=True, exist_ok=True)  # or dolma downloads it
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "NLTK_DATA": str(CACHE / "nltk"), "REPEATS": str(REPEATS)}
    command = [peer_python(peer), PEERS / script, *map(str, arguments)]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def print_table(title, header, rows):
    """As Markdown, ready for the docs."""

    def cell(value):
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") if isinstance(value, float) else str(value)

    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
