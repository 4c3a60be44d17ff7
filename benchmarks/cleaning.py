"""Cleaning: its speed, and what it leaves. Run as `python -m benchmarks.cleaning`."""

import re

import ftfy
import pyarrow as pa

from benchmarks.data import read_set
from benchmarks.harness import cpu_seconds, megabytes, print_table, sample, stage_seconds
from corpusmill.cleaning.cleaner import Cleaner
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.gates.detectors import detect

TIMED = ("web_main_content", "web_pages", "enwiki", "zhwiki")
CHECKED = ("zhwiki", "zhwiki_dirty_blocks", "enwiki", "web_pages", "web_hplt", "web_corpus_samples")
# Blunter than the cleaner and the detectors, so they also count code, exam blanks and prose about punctuation.
FAULTS = {
    "`-{...}-`": re.compile(r"-\{.*?\}-"),
    "empty brackets": re.compile(r"[（(][ ，；、,;]*[）)]|《》|「」|『』|“”|【】"),
    "the same, but for calls such as `main()`": re.compile(
        r"(?:（|\((?<![A-Za-z]\())[ ，；、,;]*[）)]|《》|「」|『』|“”|【】"
    ),
}


def speeds(name):
    records, few = sample(name, 10), sample(name, 0.3)
    size, texts = megabytes(records), pa.array([record["text"] for record in records], pa.large_string())
    stage = stage_seconds(records, "clean", clean={})["clean"]
    masking = stage_seconds(records, "clean", clean={"pii": True})["clean"]
    detectors = cpu_seconds(lambda: detect(texts, {}))
    peer = cpu_seconds(lambda: [ftfy.fix_text(record["text"]) for record in few])
    return [name, size / stage, size / (stage + detectors), size / masking, megabytes(few) / peer]


def outcome(name, cleaner):
    raw = [record["text"] for record in read_set(name)]
    cleaned = [cleaner.clean(text.encode()).text for text in raw]
    unsettled = sum(cleaner.clean(data).text != data for data in cleaned)
    cleaned = [data.decode() for data in cleaned]
    shares = [
        " → ".join(f"{sum(bool(fault.search(text)) for text in texts) / len(raw):.2%}" for texts in (raw, cleaned))
        for fault in FAULTS.values()
    ]
    return [name, f"{len(raw):,}", *shares, unsettled]


if __name__ == "__main__":
    header = ["set", "stage, with Parquet I/O", "and all detectors", "stage with `pii`", "ftfy.fix_text"]
    print_table("Cleaning, MB per CPU-second", header, [speeds(name) for name in TIMED])
    cleaner = Cleaner(CleanSettings())
    header = ["set", "documents", *FAULTS, "changed by a second cleaning"]
    print_table("Documents with a fault, before and after", header, [outcome(name, cleaner) for name in CHECKED])
