"""What the default rules keep, how they agree with datatrove's, and how they compare with people's judgements."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import language_model, read_set
from benchmarks.harness import print_table, run_peer, run_recipe, write_jsonl
from corpusmill.filters.heuristics.limits import SCORES
from corpusmill.filters.heuristics.measure import measure
from corpusmill.filters.heuristics.stage import HeuristicsSettings


def ledger_of(records):
    """The ledger of a default run in which only the rules drop documents."""
    with tempfile.TemporaryDirectory() as name:
        write_jsonl(Path(name) / "data" / "part.jsonl", records)
        language = {"model": language_model(), "min_score": 0}
        run = run_recipe(Path(name), "release", clean={}, language=language, heuristics={})
        return pq.read_table(Path(run.versions.location(run.result("release").published)) / "ledger").to_pylist()


def breaks(limits, score, value):
    low, high = limits.get(f"min_{score}"), limits.get(f"max_{score}")
    return (low is not None and value < np.float32(low)) or (high is not None and value > np.float32(high))


def percent(part, whole):
    return f"{100 * part / whole:.1f}%" if whole else "-"


def kept_shares():
    rows = []
    for name in ("enwiki", "zhwiki", "web_main_content", "langid_handbook"):
        ledger = ledger_of([record for record in read_set(name) if len(record["text"]) > 500])
        rows.append([name, len(ledger), percent(sum(row["kept"] for row in ledger), len(ledger))])
    print_table("Documents over 500 characters that the default rules keep", ["set", "documents", "kept"], rows)


def against_datatrove():
    """Both sides judge uncut text by the same limits."""
    records = read_set("web_main_content")[::6]
    pages = len(records)
    records += [record for record in read_set("web_corpus_samples") if record["source"] != "chinesewebtext"][::3]
    records += [record for record in read_set("web_hplt") if record["lang"] == "en"][::2]
    with tempfile.TemporaryDirectory() as folder:
        path = write_jsonl(Path(folder) / "documents.jsonl", records)
        theirs = run_peer("datatrove", "datatrove_heuristics_verdicts.py", path)
    limits = HeuristicsSettings(max_curly_brackets_per_word=0).limits_for("en")
    verdicts = {}
    for score, values in measure(pa.array([record["text"] for record in records])).items():
        verdicts[score] = np.array([breaks(limits, score, value) for value in values]), np.array(theirs[score])
    verdicts["any"] = tuple(np.any(side, axis=0) for side in zip(*verdicts.values(), strict=True))
    rows = []
    for score, (ours, peer) in verdicts.items():
        shares = [percent(part.sum(), len(part)) for part in np.split(ours == peer, [pages])]
        rows.append([score, *shares, *(int(drops.sum()) for drops in (ours & peer, ours & ~peer, peer & ~ours))])
    header = ["rule", f"{pages} whole pages", f"{len(records) - pages} samples and excerpts"]
    header += ["both drop", "only corpusmill", "only datatrove"]
    print_table("Agreement with datatrove on English web text", header, rows)


def against_people():
    records = [record for record in read_set("web_hplt") if record.get("human_unnatural") is not None]
    ledger = [row for row in ledger_of(records) if row["heuristics_words"] is not None]
    unnatural = np.array([records[row["record"] - 1]["human_unnatural"] for row in ledger])
    limits = {language: HeuristicsSettings().limits_for(language) for language in {row["language"] for row in ledger}}
    dropped = {
        score: np.array([breaks(limits[row["language"]], score, row[f"heuristics_{score}"]) for row in ledger])
        for score in SCORES
    }
    dropped["any"] = np.array([not row["kept"] for row in ledger])

    def table_row(name, drops, truth):
        hits = (drops & truth).sum()
        return [name, int(drops.sum()), percent(hits, drops.sum()), percent(hits, truth.sum())]

    rows = [table_row(score, drops, unnatural) for score, drops in dropped.items()]
    for language in ("en", "zh"):
        chosen = np.array([row["language"] == language for row in ledger])
        name = f"any, {language} ({unnatural[chosen].sum()} of {chosen.sum()} unnatural)"
        rows.append(table_row(name, dropped["any"][chosen], unnatural[chosen]))
    title = f"Against web_hplt's human_unnatural ({unnatural.sum()} of {len(ledger):,} excerpts)"
    print_table(title, ["rule", "drops", "precision", "recall"], rows)


def main():
    kept_shares()
    against_datatrove()
    against_people()


if __name__ == "__main__":
    main()
