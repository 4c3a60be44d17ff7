"""Speed of all detectors and aggregates, and their hit rates on real corpora: `python -m benchmarks.detectors`."""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import REPEATS, SETS, megabytes, print_table, run_recipe, sample, write_jsonl
from corpusmill.gates.stage import DETECTORS, survey_steps
from corpusmill.gates.survey import Survey
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.workers import Workers

CORPORA = (*SETS.values(), "web_pages", "web_hplt", "enwiki")


def survey(folder, store):
    """CPU seconds of `clean` and of `gate_corpus` up to its suite, whose cost is the same for any corpus."""
    run = run_recipe(folder, "clean", store=store, clean={})
    steps = survey_steps(run.recipe.gates, run.pipeline.corpus_after["clean"])
    run.pipeline.graph.add(replace(run.stages["gate_corpus"], steps=steps, verdict=None))
    seconds = run_stage(run, "gate_corpus", Workers(0)).cpu_seconds
    (blob,) = run.blobs(steps[-1].output("survey"))
    return run.result("clean").cpu_seconds, seconds, Survey.model_validate_json(blob.path.read_bytes()).views


def main():
    speeds, rates = [], {name: [name] for name in DETECTORS}
    for corpus in CORPORA:
        records = sample(corpus)
        with tempfile.TemporaryDirectory() as name:
            write_jsonl(Path(name, "data", "part.jsonl"), records)
            _warm_up, *runs = (survey(Path(name), f"store-{i}") for i in range(REPEATS + 1))
        cleaning, detecting = (statistics.median(run[i] for run in runs) for i in (0, 1))
        size, views = megabytes(records), runs[0][2]
        speeds.append([corpus, size, size / detecting, size / (cleaning + detecting)])
        for detector, row in rates.items():
            row.append(" → ".join(f"{100 * views[view].overall.rate(detector):.2f}" for view in ("raw", "cleaned")))
    header = ["corpus", "MB", "detectors and aggregates", "with cleaning"]
    print_table("Detectors, over raw and cleaned text together (MB per CPU-second)", header, speeds)
    print_table("Hits before → after cleaning (% of documents)", ["detector", *CORPORA], rates.values())


if __name__ == "__main__":
    main()
