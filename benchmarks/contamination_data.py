"""The real benchmarks, and real documents to plant their items in."""

import zlib
from random import Random

from benchmarks.data import DATA, read_set

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SEMANTIC = {"models": {"zh": MULTILINGUAL}}
FIELDS = {
    "gsm8k": ["question", "answer"],
    "humaneval": ["prompt", "canonical_solution"],
    "mmlu3": ["question", "choices"],
    "mmlu_rest": ["question", "choices"],
    "cmmlu": ["question", "choices"],
}
BENCHMARKS = [
    {"name": name, "path": str(DATA / f"benchmarks/{name}-00.jsonl.zst"), "fields": fields}
    for name, fields in FIELDS.items()
]


def items_of(name):
    return read_set(f"benchmarks/{name}-00.jsonl.zst")


def half_of(item_id):
    return ("tuning", "measuring")[zlib.crc32(item_id.encode()) % 2]


def plant(texts, corpus, characters=2000):
    """Each text inside the start of a real document: half between two lines, and half between two sentences."""
    random, hosts, planted = Random(0), read_set(corpus), []
    for text in texts:
        host = random.choice(hosts)["text"][:characters]
        joint = random.choice(["\n", "。" if "。" in host else ". "])
        pieces = host.split(joint)
        at = random.randrange(len(pieces))
        before, gap = "".join(piece + joint for piece in pieces[:at]), "\n" if joint == "\n" else " "
        planted.append(before + text + gap + joint.join(pieces[at:]))
    return planted
