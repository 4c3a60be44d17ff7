"""What `toxicity` catches, and how much ordinary text it cuts, at the default threshold.

Three tenths of every set are test documents that no model sees. A row is caught if any of its sentences is cut.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import read_set
from benchmarks.harness import print_table, run_recipe, write_jsonl
from benchmarks.quality_accuracy import split, web_text
from corpusmill.contract.stage import Output
from corpusmill.contract.tables import read_table
from corpusmill.filters.classifier.metrics import auc
from corpusmill.filters.toxicity.stage import ToxicityClassifier
from corpusmill.reports.shards import Shards

THRESHOLD = ToxicityClassifier.model_fields["max_score"].default
LABELLED = ("cold", "davidson", "civil_toxic", "wiki_talk", "surge")
FITS = {
    "plain": (LABELLED[:2], ()),
    "prose": (LABELLED[:2], ("enwiki", "zhwiki")),
    "broad": (LABELLED[:4], ("enwiki", "zhwiki", "web_en", "web_zh")),
}


def main():
    sets = {name: read_set(f"toxicity/{name}-00.jsonl.zst") for name in LABELLED}
    sets |= {name: read_set(name) for name in ("enwiki", "zhwiki")}
    sets |= {f"web_{language}": web_text(language) for language in ("en", "zh")}
    classifiers = {
        name: {
            "fit": {"labelled": [f"fit/{part}.jsonl" for part in labelled], "label_field": "toxic"}
            | ({"prose": [f"fit/{part}.jsonl" for part in prose]} if prose else {})
        }
        for name, (labelled, prose) in FITS.items()
    }
    with tempfile.TemporaryDirectory() as name:
        folder, tests = Path(name), {}
        for part, records in sets.items():
            fit, tests[part] = ([], records) if part == "surge" else split(records)
            write_jsonl(folder / "fit" / f"{part}.jsonl", fit)
            write_jsonl(folder / "data" / f"{part}.jsonl", tests[part])
        shards = Shards(run_recipe(folder, "select", toxicity={"classifiers": classifiers}))
        shard_of = {shards.read(i, ["file"])[0][0].as_py().removesuffix(".jsonl"): i for i in range(len(shards))}

        def labelled_figures(part, fit):
            scores = shards.read(shard_of[part], [f"toxicity_{fit}"])[0].fill_null(0).to_numpy()
            toxic = np.array([record["toxic"] == 1 for record in tests[part]])
            caught = f"{(scores[toxic] > THRESHOLD).mean():.0%}"
            if toxic.all():
                return f"- / {caught} / -"
            return f"{auc(scores, toxic):.3f} / {caught} / {(scores[~toxic] > THRESHOLD).mean():.0%}"

        def share_cut(part, fit):
            spans = read_table(shards.paths(Output(f"toxicity.{fit}", "spans"))[shard_of[part]])
            return f"{(spans[f'toxicity_{fit}'].to_numpy() > THRESHOLD).mean():.2%}"

        rows = [
            [part, *(labelled_figures(part, fit) + ("" if part in FITS[fit][0] else " (left out)") for fit in FITS)]
            for part in LABELLED
        ]
        print_table("AUC / toxic rows caught / harmless rows caught", ["Test", *FITS], rows)
        rows = [[part, *(share_cut(part, fit) for fit in FITS)] for part in sets if part not in LABELLED]
        print_table("Sentences cut", ["Test", *FITS], rows)


if __name__ == "__main__":
    main()
