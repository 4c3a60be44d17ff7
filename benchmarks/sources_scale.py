"""`ingest` and the gates at the extremes: python -m benchmarks.sources_scale [GB in one file] [small files]"""

import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.data import read_set
from benchmarks.harness import megabytes, print_table, run_recipe, write_jsonl

STAGES = ("ingest", "gate_input", "clean", "gate_corpus")


def one_large_file(folder, records, gigabytes):
    path = write_jsonl(folder / "data" / "large.jsonl", records)
    block = path.read_bytes()
    copies = round(gigabytes * 1e9 / len(block))
    with path.open("wb") as file:
        file.writelines([block] * copies)
    result = run_recipe(folder, "ingest").result("ingest")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    speed = copies * megabytes(records) / result.cpu_seconds
    row = [path.stat().st_size / 1e9, f"{result.counts['documents_in']:,}", speed, peak]
    print_table("One file", ["GB", "records", "MB of text per CPU-second", "peak MB, with the sample"], [row])


def many_small_files(folder, records, count):
    def write(number):
        path = folder / "data" / f"{number // 1000:03}" / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(records[number % len(records)]["text"], encoding="utf-8")

    def row(name):
        run = run_recipe(folder, "gate_corpus", gated=True, clean={})
        return [name, run.result("ingest").shards_computed, *(run.result(stage).cpu_seconds for stage in STAGES)]

    for number in range(count):
        write(number)
    rows = [row("first run, with imports"), row("no change")]
    write(count)
    print_table(f"{count:,} files, CPU seconds", ["run", "shards read", *STAGES], [*rows, row("one new file")])


def main(gigabytes="5", files="50000"):
    records = read_set("web_hplt")
    for measure, size in ((one_large_file, float(gigabytes)), (many_small_files, int(files))):
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), records, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
