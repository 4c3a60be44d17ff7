"""The three dedup stages on 1 and 10 million generated documents: CPU time and peak memory.

A document is two lines of 14 random words. One in 20 is a copy of an earlier one, one in 20 is a copy with its last
word changed, and one in 20 shares its first line. Each stage runs in a process of its own, which does all its jobs.
Start-up is left out of the time, since it would flatter the growth.
The larger corpus needs about 20 GB of temporary disk. Usage: python -m benchmarks.dedup_scale [MILLIONS ...]
"""

import json
import multiprocessing
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import print_table, run_recipe, write_jsonl
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.text.buffers import strings
from corpusmill.text.hashing import mix_all

STAGES = ("exact_dedup", "near_dedup", "span_dedup")
FILE_DOCUMENTS, WORDS = 125_000, 28


def generate(first, count):
    """Words follow from a document's number, so a copy needs only the number of its original."""
    rng, numbers = np.random.default_rng(first), np.arange(first, first + count)
    kinds = np.where(numbers > 20, numbers % 20, 0)
    originals = rng.integers(0, np.maximum(numbers // 20, 1)) * 20 + rng.integers(4, 20, count)
    copied_words = np.select([kinds == 1, kinds == 2, kinds == 3], [WORDS, WORDS - 1, WORDS // 2])
    places = np.arange(WORDS)
    authors = np.where(places < copied_words[:, None], originals[:, None], numbers[:, None])
    seeds = (authors * WORDS + places + 1).ravel()
    mix_all(seeds.view(np.uint64))
    letters = seeds.view(np.uint8).reshape(count, WORDS, 8)[:, :, :7] % 26 + ord("a")
    letters[:, :, 6] = ord(" ")
    letters[:, WORDS // 2 - 1, 5:] = list(b".\n")
    letters[:, -1, 6] = ord(".")
    return strings(letters.ravel(), np.arange(count + 1) * WORDS * 7)


def run_alone(store, run_id, stage):
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "data", "part.jsonl"), [{"text": text} for text in generate(0, 1000).to_pylist()])
        run_recipe(Path(folder), stage, **{name: {} for name in STAGES if name == stage})
    run = Run.open(store, "scale", run_id)
    result = run_stage(run, stage, Workers(0))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return result.cpu_seconds, int(status["VmHWM"].split()[0]) * 1024 / 1e6, result.counts


def measure(documents):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for first in range(0, documents, FILE_DOCUMENTS):
            texts = generate(first, min(FILE_DOCUMENTS, documents - first))
            pq.write_table(pa.table({"text": texts}), folder / f"{first:010d}.parquet", compression=None)
        recipe = {"name": "scale", "sources": [{"name": "generated", "path": "*.parquet"}], **{s: {} for s in STAGES}}
        (folder / "recipe.yaml").write_text(json.dumps(recipe))
        run = Run.start(folder / "recipe.yaml")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            results = {s: pool.submit(run_alone, run.store, run.record.id, s).result() for s in ("ingest", *STAGES)}
    seconds, peaks, counts = zip(*(results[stage] for stage in STAGES), strict=True)
    return {**results, "all three": (sum(seconds), max(peaks), sum(map(Counter, counts), Counter()))}


def main():
    sizes = [int(float(millions) * 1e6) for millions in sys.argv[1:] or (1, 10)]
    measure(1000)  # Compiling the kernels would count towards the peaks.
    results = {size: measure(size) for size in sizes}
    rows = []
    for stage in (*STAGES, "all three"):
        for size in sizes:
            seconds, peak, counts = results[size][stage]
            growth = seconds / results[sizes[0]][stage][0]
            dropped = counts["documents_in"] - counts["documents_out"]
            cut = counts.get("passages_cut", 0)
            rows.append([stage, f"{size:,}", f"{dropped:,}", f"{cut:,}", seconds, growth, peak])
    header = ["Stage", "Documents", "Dropped", "Passages cut", "CPU seconds", "Growth", "Peak RSS, MB"]
    print_table("Deduplication at scale, on generated documents", header, rows)


if __name__ == "__main__":
    main()
