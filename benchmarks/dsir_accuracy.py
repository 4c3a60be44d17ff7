"""DSIR on documents that fitting did not see: agreement with data-selection, and what the selection achieves."""

import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.stats import spearmanr

from benchmarks.data import read_set
from benchmarks.harness import print_table, run_peer, run_recipe, write_jsonl

WEB = {"en": "web_main_content", "zh": "web_hplt"}


def texts(name, language):
    return [record["text"] for record in read_set(name) if record.get("lang", language) == language]


def write_texts(path, texts):
    return write_jsonl(path, [{"text": text} for text in texts])


def ledger(documents, target, raw, **settings):
    with tempfile.TemporaryDirectory() as name:
        write_texts(Path(name, "data", "part.jsonl"), documents)
        run = run_recipe(Path(name), "release", dsir={"target": target, "raw": raw, **settings})
        return pq.read_table(Path(run.versions.location(run.result("release").published), "ledger")).to_pydict()


def agreement(folder):
    wiki, web = texts("enwiki", "en"), texts(WEB["en"], "en")
    target, raw = write_texts(folder / "target.jsonl", wiki[::4]), write_texts(folder / "raw.jsonl", web[::2])
    pages = web[1::4]
    cut = [" ".join(words[:256]) for words in map(str.split, web[1::2]) if len(words) >= 256]
    documents = write_texts(folder / "documents.jsonl", pages + cut)
    theirs = run_peer("data-selection", "data_selection_weights.py", target, raw, documents)["weights"]
    ours = ledger(pages + cut, target, raw)["dsir"]
    parts = {"whole web pages": slice(len(pages)), "web pages cut to 256 words": slice(len(pages), None)}
    rows = [[name, len(ours[part]), spearmanr(ours[part], theirs[part]).statistic] for name, part in parts.items()]
    print_table("Rank correlation with data-selection's weights", ["documents", "count", "Spearman"], rows)


def divergence(target, selection):
    """KL over the target's 5,000 commonest words, counted here without hashing so that it is an independent check."""
    wanted, found = (Counter(re.findall(r"[a-z]+|[一-鿿]", " ".join(side).lower())) for side in (target, selection))
    words = [word for word, _ in wanted.most_common(5000)]
    p, q = (np.array([side[word] + 0.5 for word in words]) for side in (wanted, found))
    return float(np.sum(p / p.sum() * np.log(p / p.sum() / (q / q.sum()))))


def selection(folder):
    rows = []
    for language, name in WEB.items():
        wiki, web = texts(f"{language}wiki", language), texts(name, language)
        target, raw = write_texts(folder / "target.jsonl", wiki[::2]), write_texts(folder / "raw.jsonl", web[::2])
        pool, choices = web[1::2], {}
        for label, normalized in (("the default", True), ("`normalize_length: false`", False)):
            kept = ledger(pool, target, raw, normalize_length=normalized)["kept"]
            choices[label] = [text for text, is_kept in zip(pool, kept, strict=True) if is_kept]
        choices["at random"] = random.Random(0).sample(pool, len(choices["the default"]))
        for label, chosen in choices.items():
            share = sum(map(len, chosen)) / sum(map(len, pool))
            rows.append([language, label, divergence(wiki[1::4], chosen), f"{share:.0%}"])
    header = ["language", "half of the web documents, by", "KL from unseen Wikipedia", "share of the text kept"]
    print_table("Selection towards Wikipedia", header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        agreement(Path(name))
        selection(Path(name))
