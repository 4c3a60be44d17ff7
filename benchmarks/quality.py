"""The `quality` and `toxicity` stages beside bare fastText calls on text that is already prepared."""

import tempfile
from pathlib import Path

import fasttext
import pyarrow as pa

from benchmarks.harness import SETS, cpu_seconds, megabytes, print_table, run_recipe, sample, stage_seconds, write_jsonl
from corpusmill.contract.stage import Output
from corpusmill.filters.classifier.model import prepare
from corpusmill.text.spans import sentences, span_texts

EXAMPLES = {"en": ("enwiki", "web_main_content"), "zh": ("zhwiki_passages", "zhwiki_dirty_blocks")}


def fitted(folder, language):
    for name, source in zip(("good", "bad"), EXAMPLES[language], strict=True):
        write_jsonl(folder / f"{name}.jsonl", sample(source, 1))
    write_jsonl(folder / "data" / "one.jsonl", sample(SETS[language])[:1])
    run = run_recipe(folder, "fit_quality", quality={"fit": {"positive": "good.jsonl", "negative": "bad.jsonl"}})
    (model,) = run.blobs(Output("fit_quality", "model"))
    return model.path


def bare_seconds(model, texts):
    ready = prepare(texts, "units").to_pylist()
    return cpu_seconds(lambda: model.predict(ready, k=-1))


def main():
    rows = []
    for language, name in SETS.items():
        with tempfile.TemporaryDirectory() as folder:
            path, records = fitted(Path(folder), language), sample(name, 10)
            seconds = stage_seconds(records, "toxicity", quality={"model": path}, toxicity={"model": path})
            model, size = fasttext.load_model(str(path)), megabytes(records)
        texts = pa.array([record["text"] for record in records], pa.large_string())
        for stage, pieces in (("quality", texts), ("toxicity", span_texts(texts, sentences(texts)))):
            bare = bare_seconds(model, pieces)
            rows.append([stage, language, size / seconds[stage], size / bare, f"{bare / seconds[stage]:.0%}"])
    header = ["Stage", "Language", "Whole stage", "fastText alone, same model", "Share of its speed"]
    print_table("Classifiers, MB per CPU-second", header, sorted(rows))


if __name__ == "__main__":
    main()
