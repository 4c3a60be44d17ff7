"""The speed of the `contamination` stage beside datatrove's n-grams, with all the real benchmarks indexed.

Neither side is charged for building its index. datatrove is timed on texts already in memory, and corpusmill from its
input shards to its scores and per-item report.
"""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.contamination_data import BENCHMARKS, SEMANTIC, items_of
from benchmarks.data import CACHE, read_set
from benchmarks.harness import REPEATS, SETS, megabytes, print_table, run_peer, run_recipe, sample, write_jsonl
from corpusmill.contamination import embedding

PEER_LANGUAGES = {"en": "eng", "zh": "cmn"}


def measure(folder, records, semantic):
    """MB per CPU-second, and passages embedded per MB."""
    results = []
    for turn in range(REPEATS + 1):
        # Another order is another shard, so only the index is reused.
        write_jsonl(folder / "data" / "part.jsonl", records[turn:] + records[:turn])
        settings = {"benchmarks": BENCHMARKS, "semantic": semantic}
        run = run_recipe(folder, "contamination", store=f"store-{bool(semantic)}", contamination=settings)
        results.append(run.result("contamination"))
    seconds, size = statistics.median(result.cpu_seconds for result in results[1:]), megabytes(records)
    return size / seconds, results[-1].counts.get("passages_embedded", 0) / size


def main():
    os.environ["OMP_NUM_THREADS"] = "1"
    embedding._CACHED_VECTORS = 0  # or a repeat would embed nothing
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for language, corpus in SETS.items():
            # Segmenting English as Chinese is slow in datatrove, and a smaller index only helps it.
            items = write_jsonl(
                folder / "items.jsonl", items_of("cmmlu") if language == "zh" else read_set("benchmarks")
            )
            few, index = sample(corpus, 0.4), CACHE / f"datatrove-decont-{language}"
            arguments = index, items, write_jsonl(folder / "few.jsonl", few), PEER_LANGUAGES[language]
            theirs = megabytes(few) / run_peer("datatrove", "datatrove_contamination.py", *arguments)["seconds"]
            for mode, semantic in (("n-grams", False), ("with candidates and embeddings", SEMANTIC)):
                ours, embedded = measure(folder, sample(corpus), semantic)
                rows.append([language, mode, embedded if semantic else "", ours, theirs, ours / theirs])
    header = ["language", "search", "passages embedded per MB", "corpusmill", "datatrove's n-grams", "ratio"]
    print_table("Contamination, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
