"""The speed of the three dedup stages beside datasketch, rensa and dolma.

The input is real documents plus a fifth as many edited copies, so that there is something to confirm. The MinHash
peers hold their text in memory, split it at spaces (Chinese: into characters) and confirm nothing on the text. dolma
trusts its Bloom filter, and reads JSON Lines in both of its columns.
"""

import tempfile
from pathlib import Path

import pyarrow as pa

from benchmarks.dedup_accuracy import PEERS, add_copies
from benchmarks.harness import cpu_seconds, megabytes, print_table, run_peer, sample, stage_seconds, write_jsonl
from corpusmill.dedup.batches import batches
from corpusmill.dedup.near.minhash import signatures
from corpusmill.dedup.near.stage import Signing

# Several sets, to come near a full shard: on less, the fixed cost of a few jobs is much of the time.
SETS = {"en": ["web_main_content", "enwiki"], "zh": ["zhwiki", "zhwiki_2020", "zhwiki_dirty_blocks", "zhwiki_passages"]}
DOLMA_UNITS = {"exact_dedup": "documents", "span_dedup": "paragraphs"}


def measure(language, folder):
    """Rows of a job, a peer, and both tools' seconds; and the megabytes of text."""
    originals = [record["text"] for name in SETS[language] for record in sample(name) if record["text"].strip()]
    texts = add_copies(originals, len(originals) // 5, language)
    records = [{"id": str(number), "source": "bench", "text": text} for number, text in enumerate(texts)]
    path, array = write_jsonl(folder / "documents" / "part.jsonl", records), pa.array(texts, pa.large_string())

    signing = cpu_seconds(lambda: [signatures(batch, Signing()) for batch in batches(array)])
    ours, rows = stage_seconds(records, "near_dedup", near_dedup={}), []
    for peer in PEERS:
        theirs = run_peer("minhash", "minhash_dedup.py", peer, "seconds", path, language, 0.8)
        rows.append(["text to signatures", peer, signing, theirs["signatures"]])
        rows.append(["near_dedup, from shards", peer, ours["near_dedup"], theirs["decisions"]])
        rows.append(["near_dedup, from JSONL", peer, ours["near_dedup"] + ours["ingest"], theirs["from_jsonl"]])
    for stage, unit in DOLMA_UNITS.items():
        ours = stage_seconds(records, stage, **{stage: {}})
        theirs = run_peer("dolma", "dolma_dedup.py", unit, path.parent)["seconds"]
        rows.append([f"{stage}, from shards", "dolma", ours[stage], theirs])
        rows.append([f"{stage}, from JSONL", "dolma", ours[stage] + ours["ingest"], theirs])
    return rows, megabytes(records)


def main():
    table = []
    for language in SETS:
        with tempfile.TemporaryDirectory() as folder:
            rows, size = measure(language, Path(folder))
        table += [[language, job, size / ours, peer, size / theirs, theirs / ours] for job, peer, ours, theirs in rows]
    print_table("Deduplication, MB per CPU-second", ["Language", "Job", "corpusmill", "Peer", "Peer's", "Ratio"], table)


if __name__ == "__main__":
    main()
