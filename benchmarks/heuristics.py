"""The speed of the `heuristics` stage beside datatrove and dolma, which are timed on texts already in memory."""

import tempfile
from pathlib import Path

from benchmarks.harness import SETS, megabytes, print_table, run_peer, sample, stage_seconds, write_jsonl

PEER_MB = 0.4


def main():
    rows = []
    for language, name in SETS.items():
        records = sample(name)
        ours = megabytes(records) / stage_seconds(records, "heuristics", heuristics={})["heuristics"]
        few = records[:: round(megabytes(records) / PEER_MB)]
        with tempfile.TemporaryDirectory() as folder:
            path = write_jsonl(Path(folder) / "documents.jsonl", few)
            datatrove = megabytes(few) / run_peer("datatrove", "datatrove_heuristics.py", path, language)["seconds"]
            rows.append([language, ours, datatrove, ours / datatrove])
            if language == "en":
                dolma = megabytes(few) / run_peer("dolma", "dolma_heuristics.py", path)["seconds"]
                rows[-1] += [dolma, ours / dolma]
            else:
                rows[-1] += ["no segmentation", ""]
    header = ["language", "corpusmill", "datatrove", "ratio", "dolma", "ratio"]
    print_table("Gopher, C4 and FineWeb rules, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
