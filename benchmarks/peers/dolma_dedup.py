"""The CPU time of dolma's deduper, which is in Rust, on the plain JSON Lines in a folder named `documents`.

Usage: dolma_dedup.py documents|paragraphs FOLDER
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from dolma import deduper

unit, folder = sys.argv[1], Path(sys.argv[2])
# It hashes each text once for each of the filter's hash functions. These settings give it only six of them.
bloom = {"size_in_bytes": 1 << 20, "estimated_doc_count": 1_000_000, "desired_false_positive_rate": 0.02}
rule = {"attribute_name": "duplicate", **({"key": "$.text"} if unit == "documents" else {})}
times = []
for _ in range(int(os.environ["REPEATS"])):
    with tempfile.TemporaryDirectory() as work:
        config = {
            "documents": [str(path) for path in folder.iterdir()],
            "dedupe": {"name": "duplicates", unit: rule, "skip_empty": True, "document_dir": "documents"},
            "bloom_filter": {"file": f"{work}/bloom", "read_only": False, **bloom},
            "work_dir": {"input": f"{work}/input", "output": f"{work}/output"},
            "processes": 1,
        }
        started = time.process_time()
        deduper(config)
        times.append(time.process_time() - started)
    shutil.rmtree(folder.with_name("attributes"))  # It fails if the deduper wrote nothing.
print(json.dumps({"seconds": statistics.median(times)}))
