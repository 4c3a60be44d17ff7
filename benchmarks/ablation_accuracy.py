"""Does curating web pages help a small model? `python -m benchmarks.ablation_accuracy FOLDER` keeps its work there.

The curation fits nothing on Wikipedia, which is the held-out text.
"""

import json
import sys
from pathlib import Path

from benchmarks.data import language_model, read_set
from benchmarks.harness import write_jsonl
from corpusmill.cli.ablate import ablate

RECIPE = {
    "name": "web",
    "sources": [{"name": "pages", "path": "pages.jsonl"}],
    "clean": {},
    "heuristics": {},
    "exact_dedup": {},
    "near_dedup": {},
    "tokenize": {"fit": {"vocab_size": 1024, "sample_megabytes": 4}},
    "train": {"preset": "tiny", "tokens": 1_600_000},
}
# The pages are in several languages and the held-out text in one, so the second shows how much that alone explains.
VARIANTS = ["raw", "'raw English:' clean=false heuristics=false exact_dedup=false near_dedup=false"]


def main(folder):
    write_jsonl(folder / "pages.jsonl", read_set("web_pages"))
    held_out = write_jsonl(folder / "enwiki.jsonl", read_set("enwiki")[::4])
    language = {"model": str(language_model()), "keep": ["en"]}
    (folder / "web.yaml").write_text(json.dumps(RECIPE | {"language": language}))
    ablate(folder / "web.yaml", VARIANTS, held_out=[str(held_out)], out=folder / "ablation.svg", workers=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
