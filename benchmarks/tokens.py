"""Tokenizing and packing with GPT-2, beside the bare encoder and datatrove.

The encoder remembers words, and is several times faster on text that it has seen. So every timing starts with a newly
loaded one, and leaves the loading out.
"""

import io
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


def bare_encoder(tokenizer):
    encoder = gigatoken.Tokenizer(tokenizer)
    encoder.encode_batch(["warm up"], parallel=False)
    return encoder


def one_round(folder, store, tokenizer, texts, loaded):
    """CPU seconds for the bare encoder from memory and from Parquet, for each step, and for the gate's measuring."""
    cached_encoder.cache_clear()
    load_encoder(*loaded).write(pa.array(["warm up"]), io.BytesIO())
    run = run_recipe(folder, "pack", store=store, tokenize={"tokenizer": tokenizer})
    (job,) = plan_jobs(run.stages["gate_tokens"].steps[0], run)
    tokenize = run.result("tokenize")
    loading = sum(job.artifact.cpu_seconds for job in tokenize.steps["tokenize.vocabulary"])
    shards = gigatoken.ParquetFileSource(job.paths("documents"))
    return (
        timed(bare_encoder(tokenizer).encode_batch, texts, parallel=False),
        timed(bare_encoder(tokenizer).encode_files, shards, parallel=False),
        tokenize.cpu_seconds - loading,
        run.result("pack").cpu_seconds,
        timed(measure, job, folder),
    )


def compare(name, tokenizer, folder):
    records, few = sample(name), sample(name, limit_mb=3)
    write_jsonl(folder / "data" / "part.jsonl", records)
    warm_up = run_recipe(folder, "pack", tokenize={"tokenizer": tokenizer})
    loaded = [warm_up.blobs(Output("pack", table))[0].path for table in ("tokenizer", "vocabulary")]
    texts, size = [record["text"].encode() for record in records], megabytes(records)
    rounds = [one_round(folder, f"store-{number}", tokenizer, texts, loaded) for number in range(REPEATS)]
    from_memory, from_parquet, tokenize, pack, gate = map(statistics.median, zip(*rounds, strict=True))
    peer = run_peer("datatrove", "datatrove_tokens.py", write_jsonl(folder / "few.jsonl", few), tokenizer)
    datatrove = megabytes(few) / peer["seconds"]
    ours, whole = size / tokenize, size / (tokenize + pack + gate)
    bare = [f"{size / seconds:.0f} ({seconds / tokenize:.0%})" for seconds in (from_memory, from_parquet)]
    return [ours, *bare, f"{datatrove:.2f} ({ours / datatrove:.0f}x)", whole]


def main():
    tokenizer, rows = hf_hub_download("openai-community/gpt2", "tokenizer.json"), []
    for language, name in SETS.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append([language, *compare(name, tokenizer, Path(folder))])
    header = [
        "",
        "tokenize",
        "bare, from memory",
        "bare, from the same Parquet",
        "datatrove",
        "with pack and measuring",
    ]
    print_table("GPT-2 tokens, MB per CPU-second", header, rows)


if __name__ == "__main__":
    main()
