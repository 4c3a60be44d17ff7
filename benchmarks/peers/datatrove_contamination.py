"""The CPU time of datatrove's n-gram decontamination on the documents in a file, without building its index."""

import json
import sys
from pathlib import Path

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.decont import NGramsDecontConfig, NGramsDecontFilter, NGramsDecontIndexer
from timing import filter_seconds

index, items_file, documents_file, language = Path(sys.argv[1]), *sys.argv[2:]


def texts(path):
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line)["text"] for line in file]


config, hashes_file = NGramsDecontConfig(), index / "all.index.hashes"
if not hashes_file.exists():
    NGramsDecontIndexer._requires_dependencies = []  # It needs lighteval only to download benchmarks.
    indexer = NGramsDecontIndexer(str(index), config=config, language=language)
    hashes = {one for text in texts(items_file) for one in indexer.compute_hashes(text)}
    index.mkdir(parents=True, exist_ok=True)
    np.array(list(hashes), config.hash_config.np_descr).tofile(hashes_file)

documents = [Document(text, str(number)) for number, text in enumerate(texts(documents_file))]
step = NGramsDecontFilter(str(index), config=config, language=language)
seconds = filter_seconds(step, documents)
print(json.dumps({"seconds": seconds}))
