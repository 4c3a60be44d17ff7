"""What cleaning leaves, and what the detectors find, on real corpora: python -m benchmarks.cleaning_accuracy"""

import re
import tempfile
from pathlib import Path

from benchmarks.cleaning import survey
from benchmarks.data import read_set
from benchmarks.harness import print_table, write_jsonl
from corpusmill.cleaning.cleaner import Cleaner
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.gates.stage import DETECTORS

SETS = ("zhwiki", "zhwiki_dirty_blocks", "enwiki", "web_pages", "web_hplt")
# Blunter than the cleaner and the detectors, so they also count code, exam blanks and prose about punctuation.
FAULTS = {
    "`-{...}-`": re.compile(r"-\{.*?\}-"),
    "empty brackets": re.compile(r"[（(][ ，；、,;]*[）)]|《》|「」|『』|“”|【】"),
    "the same, but for calls such as `main()`": re.compile(
        r"(?:（|\((?<![A-Za-z]\())[ ，；、,;]*[）)]|《》|「」|『』|“”|【】"
    ),
}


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


def hit_rates(name):
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "data", "part.jsonl"), read_set(name))
        views = survey(Path(folder))[2]
    return [
        " → ".join(f"{100 * views[view].overall.rate(detector):.2f}" for view in ("raw", "cleaned"))
        for detector in DETECTORS
    ]


def main():
    cleaner = Cleaner(CleanSettings())
    header = ["set", "documents", *FAULTS, "changed by a second cleaning"]
    print_table("Documents with a fault, before and after", header, [outcome(name, cleaner) for name in SETS])
    rows = zip(DETECTORS, *map(hit_rates, SETS), strict=True)
    print_table("Hits before → after cleaning (% of documents)", ["detector", *SETS], rows)


if __name__ == "__main__":
    main()
