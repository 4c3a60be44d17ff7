"""The CPU time of datatrove's Gopher, C4 and FineWeb filters, chained as FineWeb does: a drop skips the rest."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from datatrove.data import Document
from datatrove_rules import rules

path, language = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    texts = [json.loads(line)["text"] for line in file]
steps = rules(language)
for step in steps:
    step.filter(Document(texts[0], "warm-up"))
times = []
for _ in range(int(os.environ["REPEATS"])):
    started = time.process_time()
    documents = [Document(text, str(number)) for number, text in enumerate(texts)]
    kept = sum(all(step.filter(document) is True for step in steps) for document in documents)
    times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times), "kept": kept}))
