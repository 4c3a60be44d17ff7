"""datasketch and rensa through their batch interfaces: 128 permutations, 5-word or 5-character shingles.

Usage: minhash_dedup.py datasketch|rensa keepers|seconds FILE en|zh THRESHOLD
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

peer, result, path, language, threshold = sys.argv[1:]
threshold = float(threshold)


def read():
    return [json.loads(line)["text"] for line in Path(path).read_bytes().splitlines()]


def shingles(text):
    if language == "zh":
        return [text[i : i + 5] for i in range(len(text) - 4)] or [text]
    words = text.lower().split()
    return list(map(" ".join, zip(*(words[i:] for i in range(5)), strict=False))) or [text]


if peer == "datasketch":
    import xxhash
    from datasketch import MinHash, MinHashLSH

    def sign(texts):
        return MinHash.bulk((map(str.encode, shingles(text)) for text in texts), hashfunc=xxhash.xxh32_intdigest)

    def new_index():
        return MinHashLSH(threshold)

    def is_match(index, a, b):
        return True  # Its index answers for the threshold by itself.

else:
    from rensa import RMinHash, RMinHashLSH

    def sign(texts):
        return RMinHash.from_token_sets(map(shingles, texts), 128, 42)

    def new_index():
        return RMinHashLSH(threshold, 128, 16)

    def is_match(index, a, b):
        return index.is_similar(a, b)


def keepers(signatures, index):
    found = []
    for place, signature in enumerate(signatures):
        matches = [other for other in index.query(signature) if is_match(index, signature, signatures[other])]
        if matches:
            found.append([place, min(matches)])
        else:
            index.insert(place, signature)
    return found


def timed():
    index, started = new_index(), time.process_time()
    texts = read()
    was_read = time.process_time()
    signatures = sign(texts)
    signed = time.process_time()
    keepers(signatures, index)
    ended = time.process_time()
    return {"signatures": signed - was_read, "decisions": ended - was_read, "from_jsonl": ended - started}


if result == "keepers":
    print(json.dumps(keepers(sign(read()), new_index())))
else:
    runs = [timed() for _ in range(int(os.environ["REPEATS"]))]
    print(json.dumps({name: statistics.median(run[name] for run in runs) for name in runs[0]}))
