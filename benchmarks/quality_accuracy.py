"""How well `quality` tells good text from bad, beside perplexity and DSIR fitted on the same examples.

Three tenths of every set, chosen by a hash of the id, are test documents that no model sees.
"""

import random
import tempfile
import zlib
from pathlib import Path

from benchmarks.data import language_model, read_set
from benchmarks.harness import print_table, run_recipe, write_jsonl
from corpusmill.filters.classifier.metrics import auc
from corpusmill.reports.shards import Shards

LENGTHS = (300, 600, 1000)
SCORES = {"quality": 1, "perplexity": -1, "dsir_normalized": 1}


def split(records):
    """The records to fit on, and those to test on."""
    held = [zlib.crc32(record["id"].encode()) % 10 < 3 for record in records]
    return [[record for record, out in zip(records, held, strict=True) if out == wanted] for wanted in (False, True)]


def web_text(language):
    pages = [record for record in read_set("web_hplt") if record["lang"] == language]
    return pages + (read_set("web_main_content") if language == "en" else [])


def matched(wiki, web, rng):
    """For each web text, a window of it and one as long of a Wikipedia article, both on one line."""

    def window(text, length):
        start = rng.randrange(len(text) - length + 1)
        return text[start : start + length]

    articles, good, bad = [" ".join(record["text"].split()) for record in wiki], [], []
    for text in (" ".join(record["text"].split()) for record in web):
        if (length := min(len(text), rng.choice(LENGTHS))) >= 100:
            good.append(window(rng.choice([article for article in articles if len(article) >= length]), length))
            bad.append(window(text, length))
    return good, bad


def write_examples(folder):
    """Writes the texts to fit on. Returns each test's language, good texts and bad texts."""
    rng, tests = random.Random(0), {}
    for language in ("en", "zh"):
        web = web_text(language)
        judged = [record for record in web if record.get("human_unnatural") is not None]
        wiki_fit, wiki_test = split(read_set(f"{language}wiki"))
        web_fit, web_test = split([record for record in web if record.get("human_unnatural") is None])
        for name, texts in zip(("good", "bad"), matched(wiki_fit, web_fit, rng), strict=True):
            write_jsonl(folder / name / f"{language}.jsonl", [{"text": text} for text in texts])
        tests[f"Wikipedia against web, {language}"] = language, *matched(wiki_test, web_test, rng)
        tests[f"HPLT natural against `human_unnatural`, {language}"] = language, *by_label(judged, "human_unnatural", 0)
    dclm = [record for record in read_set("web_corpus_samples") if record["source"] == "dclm"]
    write_jsonl(folder / "graded.jsonl", dclm)
    return tests | {"DCLM `quality_label`, en": ("en", *by_label(dclm, "quality_label", 1))}


def by_label(records, field, good):
    return [[record["text"] for record in records if (record[field] == good) == wanted] for wanted in (True, False)]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tests = write_examples(folder)
        records = [
            {"id": f"{test}/{side}", "text": text}
            for test, (_, good, bad) in tests.items()
            for side, texts in (("good", good), ("bad", bad))
            for text in texts
        ]
        write_jsonl(folder / "data" / "tests.jsonl", records)
        good = {language: f"good/{language}.jsonl" for language in ("en", "zh")}
        distilled = {"fit": {"labelled": "graded.jsonl", "label_field": "quality_label"}, "skip": ["zh"]}
        run = run_recipe(
            folder,
            "select",
            language={"model": language_model(), "keep": ["en", "zh"]},
            perplexity={"fit": good},
            quality={"fit": {"positive": "good", "negative": "bad"}, "classifiers": {"dclm": distilled}},
            dsir={"target": good, "raw": "bad"},
        )
        table = Shards(run).read_all(["id", "language", *SCORES])
    ids, rows = table["id"].to_numpy(), []
    for test, (language, *_) in tests.items():
        good, bad = ((ids == f"{test}/{side}") & (table["language"].to_numpy() == language) for side in ("good", "bad"))
        areas = (auc(sign * table[score].to_numpy()[good | bad], good[good | bad]) for score, sign in SCORES.items())
        kept = (f"{(table['quality'].to_numpy()[side] >= 0.5).mean():.0%}" for side in (good, bad))
        rows.append([test, f"{good.sum()} / {bad.sum()}", *(f"{area:.3f}" for area in areas), " / ".join(kept)])
    print_table("AUC", ["Test", "Good / bad", "quality", "perplexity", "DSIR", "Kept by quality at 0.5"], rows)
    area = run.result("fit_quality").reports["fit_quality.dclm"]["auc"]["en"]
    print(f"\nFitted on DCLM's `quality_label` itself, quality's cross-validated AUC is {area:.3f}.")


if __name__ == "__main__":
    main()
