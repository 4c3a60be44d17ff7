"""The short chain on 0.5 GB and on 5 GB of generated English, in three layouts, and with one worker against two.

It needs about 30 GB of temporary disk. Usage: python -m benchmarks.scale [SMALL_GB [LARGE_GB]]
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


def main(small=0.5, large=5):
    rows = []
    for layout, files in LAYOUTS.items():
        (before,), (after,) = (costs(size, files(size), [2]) for size in (small, large))
        growth = [after.cpu_seconds / before.cpu_seconds, after.seconds / before.seconds]
        rows.append([layout, before.cpu_seconds, after.cpu_seconds, *growth, before.peak_mb, after.peak_mb])
        print(rows[-1], file=sys.stderr)
    header = ["Layout", f"CPU s, {small} GB", f"CPU s, {large} GB", "CPU growth", "Wall growth"]
    print_table("Growth, with two workers", [*header, f"Peak MB, {small} GB", f"Peak MB, {large} GB"], rows)
    one, two = costs(small * 2, round(small * 40), [1, 2])
    row = [one.seconds, two.seconds, one.seconds / two.seconds]
    print_table(f"Workers, on {small * 2:g} GB", ["One: wall s", "Two: wall s", "Speed-up"], [row])


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
