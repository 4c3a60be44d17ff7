"""The 6 x 256 model on Chinese Wikipedia, beside KenLM. `python -m benchmarks.training_accuracy FOLDER` resumes there.

Both read the same character tokens and are scored on the whole validation split.
"""

import logging
import math
import sys
from pathlib import Path

import kenlm
import numpy as np
import pyarrow as pa

from benchmarks.data import read_set
from benchmarks.harness import print_table, run_recipe, write_jsonl
from corpusmill.contract.stage import Output
from corpusmill.filters.perplexity.arpa import write_arpa
from corpusmill.filters.perplexity.kneser_ney import estimate, number_words
from corpusmill.reports import charts
from corpusmill.tokens.stream import Stream
from corpusmill.training.data import Tokens
from corpusmill.training.evaluation import bits_per_byte, mean_loss
from corpusmill.training.model import GPT

TRAIN = {
    "preset": "small",
    "epochs": 1,
    "context": 128,
    "batch_size": 8,
    "learning_rate": 1e-3,
    "validation_tokens": 32_768,
    "threads": 1,
}


def documents(stream):
    """Each as its ids joined by spaces. KenLM's end of sentence stands for the end token."""
    ids = stream.read(0, stream.token_count)
    parts = np.split(ids, np.flatnonzero(ids == stream.vocabulary.end_id) + 1)
    return [" ".join(map(str, part[:-1].tolist())) for part in parts if len(part)]


def kenlm_loss(training, validation, order, vocabulary_size, folder):
    """Nats in all. The tokens that it never saw share the probability of its unknown word."""
    words, text = number_words([pa.array(training, pa.large_string())])
    write_arpa(folder / "model.arpa", words, list(estimate(text, order, [0])))
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model, unseen = kenlm.Model(str(folder / "model.arpa"), config), max(vocabulary_size - len(words), 1)
    scores = (score for document in validation for score in model.full_scores(document))
    return sum(-log10 * math.log(10) + is_unknown * math.log(unseen) for log10, _, is_unknown in scores)


def compare(packed, trained, folder):
    train, validation = Stream.at(packed, "train"), Stream.at(packed, "val")
    vocabulary, text_bytes = train.vocabulary, sum(sum(b[0].to_pylist()) for b in validation.documents("text_bytes"))
    held_out = Tokens(validation.tokens_file, vocabulary.dtype, vocabulary.end_id, validation.token_count, text_bytes)
    model = GPT.load(trained / "config.json", trained / "model.safetensors")
    loss = mean_loss(model, held_out.spread(held_out.count, TRAIN["context"], TRAIN["batch_size"]))
    rows = [["GPT, 6 x 256", f"{bits_per_byte(loss, held_out):.3f}"]]
    for order in (2, 3, 5):
        nats = kenlm_loss(documents(train), documents(validation), order, vocabulary.size, folder)
        rows.append([f"KenLM, {order}-gram", f"{bits_per_byte(nats / held_out.count, held_out):.3f}"])
    title = f"{train.token_count:,} training and {held_out.count:,} validation tokens, of {vocabulary.size:,} kinds"
    print_table(title, ["model", "bits per byte"], rows)


def main(folder):
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    write_jsonl(folder / "data" / "part.jsonl", read_set("zhwiki"))
    run = run_recipe(folder, "train", clean={"chinese_variant": "zh-hans"}, exact_dedup={}, tokenize={}, train=TRAIN)
    report = run.result("train").reports["train"]
    (curve,) = report["charts"]
    charts.save(curve, folder / "training-curve.svg")
    rows = zip(curve["x"], *curve["series"].values(), strict=True)
    print_table("Nats per token", ["tokens seen", *curve["series"]], rows)
    print(*report["summary"], report["sample"], sep="\n")
    compare(*(run.blobs(Output(step))[0].path.parent for step in ("pack", "train")), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
