"""What the `contamination` stage finds of items planted in real documents, and what it flags by mistake.

Name the parts to run, or none for all: copies, quizzes, rewordings, mistakes, chinese, translations. Settings were
chosen on the tuning half of the items.
"""

import re
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

from benchmarks.contamination_data import BENCHMARKS, FIELDS, MULTILINGUAL, SEMANTIC, half_of, items_of, plant
from benchmarks.data import read_set
from benchmarks.harness import megabytes, print_table, run_recipe, write_jsonl
from corpusmill.contamination.index import Index
from corpusmill.contract.stage import Output
from corpusmill.contract.tables import read_table

HALVES = ("tuning", "measuring")
REWORDED = ("", "gsm8k", "mmlu", "humaneval")
REAL = ["web_main_content", "web_corpus_samples", "enwiki", "web_pages", "web_cc_wet", "web_hplt"]
REAL += ["zhwiki", "zhwiki_passages", "langid_handbook"]
REAL += ["zhwiki_dirty_blocks", "wikitext2", "tinyshakespeare", "neardup_citations"]  # These had no part in tuning.


class Search:
    """Each document's scores, after a run of the real stages."""

    def __init__(self, texts, benchmarks, semantic=False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_jsonl(folder / "data" / "part.jsonl", ({"text": text} for text in texts))
            if isinstance(benchmarks, dict):
                paths = {name: write_jsonl(folder / f"{name}.jsonl", items) for name, items in benchmarks.items()}
                benchmarks = [
                    {"name": name, "path": path, "fields": FIELDS.get(name, ["text"])} for name, path in paths.items()
                ]
            run = run_recipe(folder, "contamination", contamination={"benchmarks": benchmarks, "semantic": semantic})
            self.limits = run.recipe.contamination.thresholds
            self.embedded = run.result("contamination").counts.get("passages_embedded", 0)
            ids = read_table(run.blobs(Output("fit_contamination.items", "items"))[0].path)["id"].to_pylist()
            forms = Index.load(run.blobs(Output("fit_contamination", "index"))).forms
            self.generic_questions = {ids[item] for item in np.flatnonzero(forms.sizes[: len(ids)] == 0)}
            self.generic_items = set(ids) - {ids[item] for item in forms.items[forms.sizes > 0]}
            self.matches = [[] for _ in texts]
            sizes = [len(read_table(blob.path)) for blob in run.blobs(Output("contamination", "scores"))]
            for step in run.stages["contamination"].steps[:-1]:
                for blob, first in zip(run.blobs(step.output("matches")), np.cumsum([0, *sizes]), strict=False):
                    for match in read_table(blob.path).to_pylist():
                        self.matches[first + match["row"]].append(match | {"id": ids[match["item"]]})

    def found(self, document, cosine=None):
        """The items that the document is flagged for, at the default thresholds or at this cosine."""
        return {
            match["id"]
            for match in self.matches[document]
            if match.get("coverage", 0) >= self.limits.coverage
            or ("cosine" in match and match["cosine"] >= (cosine or self.limits.cosines[match["model"]]))
        }

    def recall(self, originals, chosen, cosine=None):
        return share([original in self.found(i, cosine) for i, original in enumerate(originals) if chosen(original)])


def share(outcomes):
    return f"{np.mean(outcomes):.2%} ({sum(outcomes):,} of {len(outcomes):,})" if len(outcomes) else ""


def by_prefix(outcomes, prefixes):
    return [share([outcome for name, outcome in outcomes if name.startswith(prefix)]) for prefix in prefixes]


def rephrasings(*kinds):
    return [record for record in read_set("benchmarks_rephrased") if record["kind"] in kinds]


def in_half(half, prefix=""):
    return lambda item_id: item_id.startswith(prefix) and half_of(item_id) == half


def copies():
    def question(item):
        return item.get("question") or item["prompt"]

    kinds = {
        "verbatim": lambda item: item["text"],
        "re-wrapped": lambda item: textwrap.fill(" ".join(item["text"].split()), 40, break_long_words="lang" in item),
        "re-cased": lambda item: item["text"].upper() if len(item["text"]) % 2 else item["text"].lower(),
        "question only": question,
    }
    groups = {"GSM8K": ["gsm8k"], "HumanEval": ["humaneval"], "MMLU": ["mmlu3", "mmlu_rest"], "CMMLU": ["cmmlu"]}
    texts, cases = [], []
    for group, names in groups.items():
        items = [item for name in names for item in items_of(name) if half_of(item["id"]) == "measuring"]
        for kind, copy in kinds.items():
            texts += plant(map(copy, items), "zhwiki" if group == "CMMLU" else "web_main_content", 1000)
            cases += [(group, kind, item["id"]) for item in items]
    search, found, apart = Search(texts, BENCHMARKS), {}, {}
    for i, (group, kind, item_id) in enumerate(cases):
        generic = item_id in (search.generic_questions if kind == "question only" else search.generic_items)
        apart.setdefault((group, kind), []).append(generic)
        found.setdefault((group, kind), []).extend([] if generic else [item_id in search.found(i)])
    rows = [
        [group, *(share(found[group, kind]) for kind in kinds)]
        + [sum(apart[group, kind]) for kind in ("verbatim", "question only")]
        for group in groups
    ]
    print_table("Copies found, measuring half", ["", *kinds, "generic items", "generic questions"], rows)


def quizzes():
    """Other questions of the same kind, which web pages and encyclopaedias hardly have."""
    indexed = {name: [item for item in items_of(name) if half_of(item["id"]) == "tuning"] for name in FIELDS}
    others = [item for name in FIELDS for item in items_of(name) if half_of(item["id"]) == "measuring"]
    search, names = Search([item["text"] for item in others], indexed), ("gsm8k", "humaneval", "mmlu", "cmmlu")
    flagged = [(item["id"], bool(search.found(i))) for i, item in enumerate(others)]
    print_table("Items flagged by n-grams with only the other half indexed", names, [by_prefix(flagged, names)])


def rewordings():
    records = rephrasings("rephrase_en", "rephrase_python", "translate_c", "translate_js")
    search = Search(plant((record["text"] for record in records), "web_main_content"), BENCHMARKS, SEMANTIC)
    sets = [("gsm8k", "rephrase_en"), ("mmlu", "rephrase_en")]
    sets += [("humaneval", kind) for kind in ("rephrase_python", "translate_c", "translate_js")]
    rows = []
    for half, cosine in [*(("tuning", cosine) for cosine in (0.7, None, 0.8, 0.85)), ("measuring", None)]:
        row = [half, cosine or f"{search.limits.cosines['en']} (default)"]
        for prefix, kind in sets:
            originals = [record["original_id"] if record["kind"] == kind else "" for record in records]
            row.append(search.recall(originals, in_half(half, prefix), cosine))
        rows.append(row)
    print_table("Rewordings found", ["half", "cosine", *(" ".join(one) for one in sets)], rows)

    # Unlike `mistakes`, this leaves all of an item's near twins in the index.
    confused = [
        (record["id"], bool(search.found(i) - {record["original_id"]}))
        for i, record in enumerate(records)
        if record["kind"].startswith("rephrase") and half_of(record["original_id"]) == "measuring"
    ]
    print_table("Rephrasings flagged for another item", ["all", *REWORDED[1:]], [by_prefix(confused, REWORDED)])

    # The search favours passages that ask, and the published form has both a question mark and an `Answer:` line.
    chosen = [record for record in rephrasings("rephrase_en") if in_half("measuring", "gsm8k")(record["original_id"])]
    bare = [re.sub(r"(?s)^Question: |\nAnswer:.*", "", record["text"]).replace("?", ".") for record in chosen]
    search = Search(plant(bare, "web_main_content"), BENCHMARKS, SEMANTIC)
    found = search.recall([record["original_id"] for record in chosen], in_half("measuring"))
    print_table("GSM8K rewordings without labels or question marks", ["found"], [[found]])


def mistakes():
    rows = []
    for half in HALVES:
        records = [r for r in rephrasings("rephrase_en", "rephrase_python") if half_of(r["original_id"]) == half]
        absent = {record["original_id"] for record in records}
        others = {name: [item for item in items_of(name) if item["id"] not in absent] for name in FIELDS}
        search = Search(plant((record["text"] for record in records), "web_main_content"), others, SEMANTIC)
        flagged = [(record["id"], bool(search.found(i))) for i, record in enumerate(records)]
        rows.append([half, *by_prefix(flagged, REWORDED)])
    print_table(
        "Rephrasings flagged although no original of their half is indexed", ["half", "all", *REWORDED[1:]], rows
    )

    corpora = [(name, record) for name in REAL for record in read_set(name) if record["text"].strip()]
    search = Search([record["text"] for _, record in corpora], BENCHMARKS, SEMANTIC)
    rows = []
    for name in [*REAL, ""]:
        chosen = [i for i, (corpus, _) in enumerate(corpora) if name in (corpus, "")]
        rows.append([name or "all", *(share([bool(search.found(i, cosine)) for i in chosen]) for cosine in (2, None))])
    print_table("Real documents flagged, all benchmarks indexed", ["", "by n-grams", "with embeddings"], rows)
    print(f"\n{search.embedded / megabytes([record for _, record in corpora]):.2f} passages were embedded per MB.\n")
    for i, (name, _) in enumerate(corpora):
        for match in (match for match in search.matches[i] if match["id"] in search.found(i)):
            print(f"- {name}, {match['id']}, {match.get('cosine', '')}: {match['passage'][:150]!r}")


def chinese():
    """Each MMLU item was translated twice, and one translation is a rewording of the other."""
    items = [{"id": r["original_id"], "text": r["text"]} for r in rephrasings("translate_zh_choices")]
    known = {item["id"] for item in items}
    records = [record for record in rephrasings("translate_zh_answer") if record["original_id"] in known]
    texts, originals = plant((r["text"] for r in records), "zhwiki", 600), [r["original_id"] for r in records]
    search, rows = Search(texts, {"translated": items}, SEMANTIC), []
    for half, cosines in (("tuning", (2, 0.8, 0.85, 0.9, 0.95)), ("measuring", (2, None))):
        unindexed = Search(texts, {"others": [item for item in items if half_of(item["id"]) != half]}, SEMANTIC)
        for cosine in cosines:
            wrong = [bool(unindexed.found(i, cosine)) for i, one in enumerate(originals) if half_of(one) == half]
            name = "n-grams alone" if cosine == 2 else cosine or f"{search.limits.cosines['zh']} (default)"
            rows.append([half, name, search.recall(originals, in_half(half), cosine), share(wrong)])
    print_table(f"Chinese rewordings, {MULTILINGUAL}", ["half", "cosine", "found", "flagged if not indexed"], rows)


def translations():
    """On a third of the items, since it embeds everything."""
    records = rephrasings("translate_zh_choices")[::3]
    texts, originals = plant((r["text"] for r in records), "zhwiki_passages", 100), [r["original_id"] for r in records]
    real = [record["text"] for record in read_set("zhwiki_passages")[::50]]
    items = {"mmlu3": [item for item in items_of("mmlu3") if item["id"] in originals]}
    usual = Search(texts, items, SEMANTIC)
    rows = [["measuring", "not exhaustive", usual.recall(originals, in_half("measuring")), ""]]
    search = Search(texts + real, items, SEMANTIC | {"exhaustive": True})
    for half, cosine in [*(("tuning", cosine) for cosine in (0.75, 0.8, 0.85, 0.9)), ("measuring", None)]:
        wrong = [bool(search.found(len(texts) + i, cosine)) for i in range(len(real))]
        name = cosine or f"{search.limits.cosines['exhaustive']} (default)"
        rows.append([half, name, search.recall(originals, in_half(half), cosine), share(wrong)])
    print_table("Chinese translations of MMLU, exhaustive", ["half", "cosine", "found", "real passages flagged"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (copies, quizzes, rewordings, mistakes, chinese, translations)}
    for part in sys.argv[1:] or parts:
        parts[part]()
