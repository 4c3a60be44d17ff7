"""data-selection's DSIR weights of the documents in a file, and the CPU time that weighing them took."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from data_selection import HashedNgramDSIR

target, raw, documents = sys.argv[1:]
with Path(documents).open(encoding="utf-8") as file:
    texts = [json.loads(line)["text"] for line in file]
with tempfile.TemporaryDirectory() as folder:
    dsir = HashedNgramDSIR([raw], [target], cache_dir=folder, num_proc=1)
    dsir.fit_importance_estimator("all")
    times = []
    for _ in range(int(os.environ["REPEATS"])):
        started = time.process_time()
        weights = [float(dsir.importance_estimator(dsir.featurizer(text))) for text in texts]
        times.append(time.process_time() - started)
print(json.dumps({"seconds": statistics.median(times), "weights": weights}))
