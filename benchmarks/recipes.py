"""The recipes that whole runs are timed with."""

from benchmarks.contamination_data import BENCHMARKS
from benchmarks.data import language_model, read_set
from benchmarks.harness import sample, write_jsonl


def short_chain(language):
    """What datatrove is compared on: language ID, rules, exact and near deduplication, and GPT-2 tokens."""
    return {
        "clean": language == "zh",  # datatrove does not clean, but Chinese Wikipedia would fail the gate without it.
        "language": {"model": str(language_model()), "keep": [language]},
        "heuristics": {},
        "exact_dedup": {},
        "near_dedup": {},
        # Generated text spreads the faulty sentences of a few pages over many. The detectors run all the same.
        "gates": {"limits": dict.fromkeys(("html", "control_characters", "mojibake", "empty_brackets"), 1)},
        "tokenize": {"tokenizer": "openai-community/gpt2"},
    }


def every_stage(folder):
    """All but embeddings and training, for English. It writes the text to fit on into the folder."""
    write_jsonl(folder / "wiki.jsonl", sample("enwiki", 4))
    write_jsonl(folder / "web.jsonl", sample("web_pages", 4))
    tweets = read_set("toxicity/davidson-00.jsonl.zst")
    for name, label in (("toxic", 1), ("harmless", 0)):
        write_jsonl(folder / f"{name}.jsonl", [tweet for tweet in tweets if tweet["toxic"] == label])
    return short_chain("en") | {
        "clean": {},
        "perplexity": {"fit": {"en": "wiki.jsonl"}, "keep_fraction": 0.9},
        "quality": {"fit": {"positive": "wiki.jsonl", "negative": "web.jsonl"}, "keep_fraction": 0.9},
        "toxicity": {"fit": {"positive": "toxic.jsonl", "negative": ["harmless.jsonl", "wiki.jsonl"]}},
        "dsir": {"target": "wiki.jsonl", "raw": "web.jsonl", "keep_fraction": 0.9},
        "contamination": {"benchmarks": BENCHMARKS, "semantic": False},
        "span_dedup": {},
    }
