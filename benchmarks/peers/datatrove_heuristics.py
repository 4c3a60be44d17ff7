"""The CPU time of datatrove's Gopher, C4 and FineWeb filters, chained as FineWeb does: a drop skips the rest."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline.filters import (
    C4QualityFilter,
    FineWebQualityFilter,
    GopherQualityFilter,
    GopherRepetitionFilter,
)

path, language = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    texts = [json.loads(line)["text"] for line in file]
if language == "en":
    steps = [
        GopherRepetitionFilter(),
        GopherQualityFilter(),
        C4QualityFilter(filter_no_terminal_punct=False),
        FineWebQualityFilter(),
    ]
else:  # FineWeb-2 has no C4 filter, and datatrove's English limits would drop every document at once.
    steps = [
        GopherRepetitionFilter(language="cmn"),
        FineWebQualityFilter(language="cmn", char_duplicates_ratio=0.1, short_line_thr=999),
        GopherQualityFilter(language="cmn", min_avg_word_length=1, max_non_alpha_words_ratio=0.735, min_stop_words=0),
    ]
for step in steps:
    step.filter(Document(texts[0], "warm-up"))
times = []
for _ in range(int(os.environ["REPEATS"])):
    started = time.process_time()
    documents = [Document(text, str(number)) for number, text in enumerate(texts)]
    kept = sum(all(step.filter(document) is True for step in steps) for document in documents)
    times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times), "kept": kept}))
