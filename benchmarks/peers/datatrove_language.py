"""datatrove's language labels for the documents in a file, and the CPU time that they took."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline.filters import LanguageFilter
from datatrove.utils.lid import FT176LID

FT176LID.MODEL_URL, path = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    documents = [Document(json.loads(line)["text"], str(number)) for number, line in enumerate(file)]
step = LanguageFilter()
step.filter(documents[0])
times = []
for _ in range(int(os.environ["REPEATS"])):
    started = time.process_time()
    for document in documents:
        step.filter(document)
    times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times), "labels": [document.metadata for document in documents]}))
