"""The short chain on 0.5 GB and on 5 GB of generated English, in three layouts, and with one worker against two.

It needs about 30 GB of temporary disk. Usage: python -m benchmarks.scale [growth] [workers]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.generated import write_corpus
from benchmarks.harness import SETS, command, print_table, write_recipe
from benchmarks.recipes import short_chain

LAYOUTS = {
    "50 MB files": lambda gb: round(gb * 20),
    "one file": lambda gb: 1,
    "100 kB files": lambda gb: round(gb * 1e4),
}


def costs(gigabytes, files, worker_counts):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_corpus(folder / "data", SETS["en"], gigabytes * 1000, files)
        for workers in worker_counts:
            yield command("run", write_recipe(folder, **short_chain("en")), "--workers", workers)
            shutil.rmtree(folder / "store")


def growth(small, large):
    rows = []
    for layout, files in LAYOUTS.items():
        (before,), (after,) = (costs(size, files(size), [2]) for size in (small, large))
        ratios = [after.cpu_seconds / before.cpu_seconds, after.seconds / before.seconds]
        rows.append([layout, before.cpu_seconds, after.cpu_seconds, *ratios, before.peak_mb, after.peak_mb])
    header = ["Layout", f"CPU s, {small} GB", f"CPU s, {large} GB", "CPU growth", "Wall growth"]
    print_table("Growth, with two workers", [*header, f"Peak MB, {small} GB", f"Peak MB, {large} GB"], rows)


def workers(*sizes):
    rows = []
    for size in sizes:
        one, two = costs(size, LAYOUTS["50 MB files"](size), [1, 2])
        rows.append([size, one.seconds, two.seconds, one.seconds / two.seconds])
    print_table("Workers", ["GB", "One: wall s", "Two: wall s", "Speed-up"], rows)


if __name__ == "__main__":
    parts = {"growth": lambda: growth(0.5, 5), "workers": lambda: workers(1, 5)}
    for part in sys.argv[1:] or parts:
        parts[part]()
