"""The speed of the `dsir` stage beside data-selection, which is timed on texts already in memory."""

import tempfile
from pathlib import Path

from benchmarks.harness import SETS, megabytes, print_table, run_peer, sample, stage_seconds, write_jsonl


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for language, corpus in SETS.items():
            records, few = sample(corpus), sample(corpus, 2)
            target = write_jsonl(folder / "target.jsonl", sample(f"{language}wiki", 0.5))
            raw = write_jsonl(folder / "raw.jsonl", sample("web_corpus_samples", 0.5))
            ours = megabytes(records) / stage_seconds(records, "dsir", dsir={"target": target, "raw": raw})["dsir"]
            if language == "zh":
                rows.append([language, ours, "no segmentation", ""])
                continue
            documents = write_jsonl(folder / "documents.jsonl", few)
            seconds = run_peer("data-selection", "data_selection_weights.py", target, raw, documents)["seconds"]
            theirs = megabytes(few) / seconds
            rows.append([language, ours, theirs, ours / theirs])
    header = ["language", "corpusmill, with its KL report", "data-selection", "ratio"]
    print_table("DSIR weights, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
