"""The speed of `fit_perplexity` beside lmplz, and of `perplexity` beside a bare KenLM call on prepared text.

`python -m benchmarks.perplexity 0` does the same with no pruning.
"""

import multiprocessing
import re
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import kenlm
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import language_model, read_set
from benchmarks.harness import cpu_seconds, megabytes, print_table, run_recipe, stage_seconds, write_jsonl
from benchmarks.perplexity_oracle import build_lmplz, run_lmplz, write_prepared
from corpusmill.contract.stage import Output
from corpusmill.filters.perplexity.preparation import as_units

REFERENCES = {
    "en": ["enwiki", "tinyshakespeare"],
    "zh": ["zhwiki", "zhwiki_2020", "zhwiki_dirty_blocks", "web_hplt", "toxicity", "benchmarks", "web_pages"],
}
CORPORA = {"en": "web_main_content", "zh": "zhwiki_passages"}


def recipe(language, **perplexity):
    return {"language": {"model": language_model(), "keep": [language]}, "perplexity": perplexity}


def fit(folder, language, records, **settings):
    """The stage's CPU seconds, this process's peak memory in MB, and the model's binary file."""
    reference = write_jsonl(folder / "reference.jsonl", records)
    write_jsonl(folder / "data" / "part.jsonl", records[:1])
    run = run_recipe(folder, "fit_perplexity", **recipe(language, fit={language: reference}, **settings))
    (model,) = run.blobs(Output(f"fit_perplexity.{language}", "binary"))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
    return run.result("fit_perplexity").cpu_seconds, peak, model.path


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare_fitting(folder, language, prune):
    records = [{"text": record["text"]} for name in REFERENCES[language] for record in read_set(name)]
    if language == "zh":
        records = [record for record in records if re.search("[的是在]", record["text"]) and "の" not in record["text"]]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        ours, peak, model = fresh.submit(fit, folder, language, records, prune=prune).result()
    text = write_prepared(folder / "prepared.txt", [record["text"] for record in records])
    started = children_seconds()
    run_lmplz(text, 5, prune)
    theirs = children_seconds() - started
    return model, [language, megabytes(records), ours, theirs, ours / theirs, peak]


def compare_scoring(folder, language, model):
    sections = recipe(language, model={language: model})
    write_jsonl(folder / "data" / "part.jsonl", read_set(CORPORA[language]))
    (labels,) = run_recipe(folder, "language", **sections).blobs(Output("language", "scores"))
    found = pq.read_table(labels.path)["language"].to_pylist()
    records = [record for record, label in zip(read_set(CORPORA[language]), found, strict=True) if label == language]
    ours = megabytes(records) / stage_seconds(records, "perplexity", **sections)["perplexity"]
    ready = as_units(pa.array([record["text"] for record in records])).cast(pa.large_binary()).to_pylist()
    score = kenlm.Model(str(model)).score
    bare = megabytes(records) / cpu_seconds(lambda: list(map(score, ready)))
    return [language, ours, bare, ours / bare]


def main(prune):
    build_lmplz()
    fitting, scoring = [], []
    for language in REFERENCES:
        with tempfile.TemporaryDirectory() as name:
            model, row = compare_fitting(Path(name), language, prune)
            fitting.append(row)
            scoring.append(compare_scoring(Path(name), language, model))
    header = ["language", "MB", "corpusmill, from JSONL", "lmplz, from prepared text", "ratio", "corpusmill's peak MB"]
    print_table(f"Fitting a 5-gram model pruned as {prune}, CPU-seconds of one run", header, fitting)
    print_table("Scoring, MB per CPU-second", ["language", "the stage", "KenLM on prepared text", "ratio"], scoring)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [0, 0, 1])
