"""datatrove from JSON Lines to GPT-2 tokens: language ID, rules, exact and MinHash deduplication, in one process.

Filters come first, as in FineWeb, so that what they drop is not hashed. Start-up is left out.
Usage: datatrove_chain.py FOLDER en|zh LANGUAGE_MODEL TOKENIZER
"""

import json
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(RAYON_NUM_THREADS="1", LOGURU_LEVEL="ERROR", TQDM_DISABLE="1")

from datatrove.pipeline import dedup, filters
from datatrove.pipeline.dedup import exact_dedup, minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import MegatronDocumentTokenizer
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.lid import FT176LID
from datatrove_rules import rules

data, language, FT176LID.MODEL_URL, tokenizer = sys.argv[1:]
words = {"en": "en", "zh": "cmn"}[language]
keeping = [filters.LanguageFilter([language]), *rules(language)]
exact, near = exact_dedup.ExactDedupConfig(lambda document: document.text), minhash.MinhashConfig()


def run(*steps, rank=0, tasks=1):
    documents = None
    for step in steps:
        documents = step(documents, rank, tasks)
    for _ in documents or ():
        pass


def chain(work, limit=-1):
    """Returns its CPU time and how many documents it kept."""
    encode = MegatronDocumentTokenizer(f"{work}/tokens", tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>")
    sign, last = dedup.MinhashDedupSignature(f"{work}/signatures", near, words), dedup.MinhashDedupFilter(f"{work}/ids")
    encode.tokenizer, sign.parameters  # noqa: B018 (loads them)
    started = time.process_time()
    filtered, unique = (JsonlWriter(f"{work}/{name}", compression=None) for name in ("filtered", "unique"))
    run(JsonlReader(data, limit=limit), *keeping, filtered, exact_dedup.ExactDedupSignature(f"{work}/hashes", exact))
    run(exact_dedup.ExactFindDedups(f"{work}/hashes", f"{work}/copies", exact))
    run(JsonlReader(f"{work}/filtered"), exact_dedup.ExactDedupFilter(f"{work}/copies", exact), unique, sign)
    for bucket in range(near.num_buckets):
        matching = dedup.MinhashDedupBuckets(f"{work}/signatures", f"{work}/pairs", config=near)
        run(matching, rank=bucket, tasks=near.num_buckets)
    run(dedup.MinhashDedupCluster(f"{work}/pairs", f"{work}/ids", near))
    run(JsonlReader(f"{work}/unique"), last, encode)
    return time.process_time() - started, int(last.stats["forwarded"].total)


results = []
for limit in [20] + [-1] * int(os.environ["REPEATS"]):
    with tempfile.TemporaryDirectory() as work:
        results.append(chain(work, limit))
peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3  # ru_maxrss is inherited
print(json.dumps({"seconds": statistics.median(s for s, _ in results[1:]), "kept": results[-1][1], "peak_mb": peak}))
