"""The speed of the `language` stage beside datatrove, which is timed on texts in memory. Both use lid.176.ftz."""

import tempfile
from pathlib import Path

from benchmarks.data import language_model
from benchmarks.harness import megabytes, print_table, run_peer, sample, stage_seconds, write_jsonl

PEER_MB = 8


def run_datatrove(records):
    with tempfile.TemporaryDirectory() as folder:
        path = write_jsonl(Path(folder) / "documents.jsonl", records)
        return run_peer("datatrove", "datatrove_language.py", language_model(), path)


def main():
    rows = []
    for name, records in {name: sample(name) for name in ("web_pages", "zhwiki", "zhwiki_passages")}.items():
        size = megabytes(records)
        ours = size / stage_seconds(records, "language", language={"model": language_model()})["language"]
        few = records[:: max(round(size / PEER_MB), 1)]
        theirs = megabytes(few) / run_datatrove(few)["seconds"]
        rows.append([name, 1000 * size / len(records), ours, theirs, ours / theirs])
    header = ["set", "KB a document", "corpusmill", "datatrove", "ratio"]
    print_table("Language identification, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
