"""Tokenizing and packing with GPT-2, beside the bare encoder and datatrove.

The encoder remembers words, and is several times faster on text that it has seen. So every timing starts with a newly
loaded one, and leaves the loading out.
"""

import statistics
import tempfile
import time
from pathlib import Path

import gigatoken
import pyarrow as pa
from huggingface_hub import hf_hub_download

from benchmarks.harness import REPEATS, SETS, megabytes, print_table, run_peer, run_recipe, sample, write_jsonl
from corpusmill.contract.stage import Output
from corpusmill.pipeline.planning import plan_jobs
from corpusmill.tokens.encoder import cached_encoder, load_encoder
from corpusmill.tokens.measure import measure


def timed(function, *arguments, **options):
    started = time.process_time()
    function(*arguments, **options)
    return time.process_time() - started


def one_round(folder, store, tokenizer, texts, loaded):
    """CPU seconds for the bare encoder, the stages `tokenize` and `pack`, and the gate's measuring."""
    bare = gigatoken.Tokenizer(tokenizer)
    bare.encode_batch(["warm up"], parallel=False)
    cached_encoder.cache_clear()
    load_encoder(*loaded)(pa.array(["warm up"]))
    run = run_recipe(folder, "pack", store=store, tokenize={"tokenizer": tokenizer})
    (job,) = plan_jobs(run.stages["gate_tokens"].steps[0], run)
    stages = [run.result(stage).cpu_seconds for stage in ("tokenize", "pack")]
    return timed(bare.encode_batch, texts, parallel=False), *stages, timed(measure, job, folder)


def compare(name, tokenizer, folder):
    records, few = sample(name), sample(name, limit_mb=3)
    write_jsonl(folder / "data" / "part.jsonl", records)
    warm_up = run_recipe(folder, "pack", tokenize={"tokenizer": tokenizer})
    loaded = [warm_up.blobs(Output("pack", table))[0].path for table in ("tokenizer", "vocabulary")]
    texts, size = [record["text"].encode() for record in records], megabytes(records)
    rounds = [one_round(folder, f"store-{number}", tokenizer, texts, loaded) for number in range(REPEATS)]
    bare, tokenize, pack, gate = map(statistics.median, zip(*rounds, strict=True))
    peer = run_peer("datatrove", "datatrove_tokens.py", write_jsonl(folder / "few.jsonl", few), tokenizer)
    datatrove = megabytes(few) / peer["seconds"]
    ours, whole = size / tokenize, size / (tokenize + pack + gate)
    return [ours, size / bare, f"{bare / tokenize:.0%}", datatrove, f"{ours / datatrove:.0f}x", whole]


def main():
    tokenizer, rows = hf_hub_download("openai-community/gpt2", "tokenizer.json"), []
    for language, name in SETS.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append([language, *compare(name, tokenizer, Path(folder))])
    header = ["", "tokenize", "bare encoder", "share", "datatrove", "ratio", "with pack and measuring"]
    print_table("GPT-2 tokens, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
