"""near_dedup against brute force on edited copies of real documents, on a templated site, and on citations."""

import random
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from benchmarks.data import DATA, read_set
from benchmarks.harness import print_table, run_peer, run_recipe, write_jsonl
from corpusmill.text.units import spaced_units

THRESHOLD = 0.8
ORIGINALS = {"en": ("web_main_content", "enwiki"), "zh": ("zhwiki_passages", "zhwiki")}
PEERS = ("datasketch", "rensa")
EDITORIALS = "digital_work"
"""In this file of citations, a journal's editorials of one year are different works with the same text."""


def edited_copy(text, donor, similarity, language, rng):
    """The text with runs of words replaced by the donor's, until about this Jaccard similarity is left."""
    split, gap = (list, "") if language == "zh" else (lambda text: text.split(" "), " ")
    words, spare = split(text), split(donor)
    to_break = len(words) * (1 - similarity) / (1 + similarity)
    while to_break > 0:
        length = min(rng.choice([1, 1, 3, 10, 30]), int(to_break) + 1)
        at, source = rng.randrange(len(words)), rng.randrange(len(spare))
        words[at : at + length] = spare[source : source + length]
        to_break -= length + 4
    return gap.join(words)


def add_copies(originals, count, language):
    rng = random.Random(0)
    copies = [edited_copy(*rng.sample(originals, 2), rng.uniform(0.45, 1), language, rng) for _ in range(count)]
    return rng.sample(originals + copies, len(originals) + count)


def with_edited_copies(language):
    limit = 1000 if language == "zh" else 3000
    texts = [record["text"][:limit] for name in ORIGINALS[language] for record in read_set(name)]
    return add_copies([text for text in texts if len(text) > 200], 3000, language)


def spaced(texts):
    return spaced_units(pa.array(texts, pa.large_string())).to_pylist()


def similar_pairs(texts):
    """Every pair at the threshold or above, from the shingles themselves and not their hashes."""
    numbers, columns, ends = {}, [], [0]
    for units in map(str.split, spaced(texts)):
        columns += {
            numbers.setdefault(shingle, len(numbers)) for shingle in zip(*(units[i:] for i in range(5)), strict=False)
        }
        ends.append(len(columns))
    members, sizes = sparse.csr_array((np.ones(len(columns), np.int32), columns, ends)), np.diff(ends)
    shared = sparse.triu(members @ members.T, k=1).tocoo()
    similar = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data) >= THRESHOLD
    return list(zip(shared.row[similar].tolist(), shared.col[similar].tolist(), strict=True))


def our_keepers(texts, **settings):
    """The position of each dropped text's keeper."""
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "data", "part.jsonl"), [{"text": text} for text in texts])
        run = run_recipe(Path(folder), "release", near_dedup=settings)
        ledger = pq.read_table(Path(run.versions.location(run.result("release").published), "ledger")).to_pylist()
    places = {row["uid"]: place for place, row in enumerate(ledger)}
    return {place: places[row["duplicate_of"]] for place, row in enumerate(ledger) if row["duplicate_of"]}


def peer_keepers(peer, texts, threshold=THRESHOLD):
    """The peer gets the same units, so that only the matching differs."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_jsonl(Path(folder, "part.jsonl"), [{"text": text} for text in spaced(texts)])
        return dict(run_peer("minhash", "minhash_dedup.py", peer, "keepers", path, "en", threshold))


def score(pairs, dropped):
    """The share of pairs that lost a member, and the share of dropped documents with no kept match."""
    matched = {a for pair in pairs for a, b in (pair, pair[::-1]) if b not in dropped}
    return np.mean([a in dropped or b in dropped for a, b in pairs]), len(dropped - matched) / len(dropped)


def pairs_within(labels):
    clusters = defaultdict(list)
    for place, label in enumerate(labels):
        clusters[label].append(place)
    return {pair for members in clusters.values() for pair in combinations(members, 2)}


def citation_scores(find_keepers):
    """Pair precision and recall: on all files, then all but one. Labels hold within a file, so each is a corpus."""
    counts = {}
    for path in sorted((DATA / "neardup_citations").glob("*.jsonl.zst")):
        records = read_set(f"neardup_citations/{path.name}")
        keepers = find_keepers([record["text"] for record in records])
        found = pairs_within(keepers.get(place, place) for place in range(len(records)))
        labelled = pairs_within(record["cluster"] for record in records)
        counts[path.name.partition("-")[0]] = np.array([len(found & labelled), len(found), len(labelled)])
    totals = sum(counts.values()), sum(counts.values()) - counts[EDITORIALS]
    return [f"{right / total:.1%}" for right, *others in totals for total in others]


def templated(count):
    """Pages with 37 shingles of 47 in common, which is a Jaccard similarity of 0.65."""
    template = " ".join(f"word{k}" for k in range(41))
    return [f"{template} {' '.join(f'{i}x{k}' for k in range(10))}" for i in range(count)]


def template_row(count):
    """With 2,000 copies at similarity 0.81, which stand far from their originals, where the cap hurts most."""
    pages = templated(count)
    copies = [
        f"{page.rsplit(' ', 5)[0]} {' '.join(f'{i}y{k}' for k in range(5))}" for i, page in enumerate(pages[:2000])
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_jsonl(Path(folder, "data", "part.jsonl"), [{"text": text} for text in pages + copies])
        result = run_recipe(Path(folder), "near_dedup", near_dedup={}).result("near_dedup")
    search, caught = result.reports["near_dedup.report"], result.counts["dropped:near_duplicate"] / len(copies)
    pairs = search["candidate_pairs"] / result.counts["documents_in"]
    return [f"{count:,}", result.cpu_seconds, pairs, f"{search['capped_documents']:,}", f"{caught:.1%}"]


def main():
    rows = []
    for language in ORIGINALS:
        texts = with_edited_copies(language)
        pairs = similar_pairs(texts)
        for tool, keepers in {"corpusmill": our_keepers(texts), **{p: peer_keepers(p, texts) for p in PEERS}}.items():
            rows.append([language, len(texts), len(pairs), tool, *(f"{x:.2%}" for x in score(pairs, set(keepers)))])
    header = ["Language", "Documents", "Pairs at 0.8", "Tool", "Pairs caught", "Dropped with no kept match"]
    print_table("Edited copies, against brute force", header, rows)

    header = ["Pages", "CPU seconds", "Candidate pairs a document", "Cap hit", "Copies at 0.81 caught"]
    print_table("Pages from one template", header, [template_row(count) for count in (25_000, 100_000)])

    rows = []
    for t in (0.8, 0.5):
        rows.append([t, "corpusmill", *citation_scores(lambda texts, t=t: our_keepers(texts, threshold=t))])
        rows.append([t, "datasketch", *citation_scores(lambda texts, t=t: peer_keepers("datasketch", texts, t))])
    characters = citation_scores(lambda texts: our_keepers(texts, shingles="characters"))
    rows.append([0.8, "corpusmill, `shingles: characters`", *characters])
    header = ["Threshold", "Tool", "Pair precision", "Pair recall", f"Precision without {EDITORIALS}", "Recall without"]
    print_table("neardup_citations", header, rows)


if __name__ == "__main__":
    main()
