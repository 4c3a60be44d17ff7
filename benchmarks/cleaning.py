"""The speed of cleaning and of the detectors, beside ftfy: python -m benchmarks.cleaning"""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import ftfy

from benchmarks.harness import (
    REPEATS,
    cpu_seconds,
    megabytes,
    print_table,
    run_recipe,
    sample,
    stage_seconds,
    write_jsonl,
)
from corpusmill.gates.stage import survey_steps
from corpusmill.gates.survey import Survey
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.workers import Workers


def survey(folder, store="store"):
    """CPU seconds of `clean` and of `gate_corpus` up to its suite, whose cost is the same for any corpus."""
    run = run_recipe(folder, "clean", store=store, clean={})
    steps = survey_steps(run.recipe.gates, run.pipeline.corpus_after["clean"])
    run.pipeline.graph.add(replace(run.stages["gate_corpus"], steps=steps, verdict=None))
    seconds = run_stage(run, "gate_corpus", Workers(0)).cpu_seconds
    (blob,) = run.blobs(steps[-1].output("survey"))
    return run.result("clean").cpu_seconds, seconds, Survey.model_validate_json(blob.path.read_bytes()).views


def speeds(name):
    records = sample(name, 16)
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "data", "part.jsonl"), records)
        _warm_up, *runs = (survey(Path(folder), f"store-{i}") for i in range(REPEATS + 1))
    cleaning, detecting = (statistics.median(run[i] for run in runs) for i in (0, 1))
    masking = stage_seconds(records, "clean", clean={"pii": True})["clean"]
    size, few = megabytes(records), records[::40]
    peer = megabytes(few) / cpu_seconds(lambda: [ftfy.fix_text(record["text"]) for record in few])
    ours = [size / seconds for seconds in (cleaning, detecting, cleaning + detecting, masking)]
    return [name, *ours, peer, ours[0] / peer]


def main():
    header = ["set", "clean", "detectors, before and after", "both", "clean with pii", "ftfy.fix_text", "ratio"]
    rows = [speeds(name) for name in ("web_main_content", "web_pages", "enwiki", "zhwiki")]
    print_table("Cleaning and detectors, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
