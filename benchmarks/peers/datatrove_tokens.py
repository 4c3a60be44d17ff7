"""The CPU time of datatrove's Megatron tokenizer, from documents in memory to files, with no shuffle."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(RAYON_NUM_THREADS="1", LOGURU_LEVEL="WARNING")

from datatrove.data import Document
from datatrove.pipeline.tokens import MegatronDocumentTokenizer

path, tokenizer = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    documents = [Document(json.loads(line)["text"], str(number)) for number, line in enumerate(file)]
times = []
for _ in range(int(os.environ["REPEATS"])):
    with tempfile.TemporaryDirectory() as folder:
        step = MegatronDocumentTokenizer(folder, tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>")
        step.run([Document("warm up", "0")])
        started = time.process_time()
        step.run(documents)
        times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times)}))
