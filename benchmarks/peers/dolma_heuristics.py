"""The CPU time of dolma's Gopher and C4 taggers on the documents in a file."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from dolma.core.data_types import Document
from dolma.taggers.c4 import FasterC4Tagger
from dolma.taggers.gopher import GopherTagger

with Path(sys.argv[1]).open(encoding="utf-8") as file:
    texts = [json.loads(line)["text"] for line in file]
documents = [Document(source="sample", version="v0", id=str(number), text=text) for number, text in enumerate(texts)]
taggers = [GopherTagger(), FasterC4Tagger()]
times = []
for _ in range(int(os.environ["REPEATS"])):
    started = time.process_time()
    for document in documents:
        for tagger in taggers:
            tagger.predict(document)
    times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times)}))
