"""From raw JSON Lines to GPT-2 tokens beside datatrove, with all I/O and the gates.

Real text is run in a warm process, as datatrove is. Generated text is run as the command, with its start-up, and
compared with datatrove on a sample of that text. Usage: python -m benchmarks.pipeline [GENERATED MEGABYTES]
"""

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.data import language_model, read_set
from benchmarks.generated import write_corpus
from benchmarks.harness import (
    REPEATS,
    SETS,
    command,
    megabytes,
    print_table,
    run_peer,
    run_recipe,
    write_jsonl,
    write_recipe,
)
from benchmarks.recipes import every_stage, short_chain

PEER_MEGABYTES = 1.5


def datatrove(folder, records, language):
    """Its speed, the share that it keeps and its memory, on records from all through the text."""
    records = records[:: max(round(megabytes(records) / PEER_MEGABYTES), 1)]
    write_jsonl(folder / "peer" / "part.jsonl", [{"id": one["id"], "text": one["text"]} for one in records])
    tokenizer = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    found = run_peer("datatrove", "datatrove_chain.py", folder / "peer", language, language_model(), tokenizer)
    return megabytes(records) / found["seconds"], found["kept"] / len(records), found["peak_mb"]


def in_warm_process(folder, sections):
    """Each stage's CPU seconds, and the share kept. Models are fitted once for any corpus, so that is left out."""
    _, *runs = (run_recipe(folder, None, gated=True, store=f"store-{i}", **sections) for i in range(REPEATS + 1))
    stages = [name for name in runs[0].stages if not name.startswith("fit_")]
    counts = runs[0].result("release").counts
    for store in folder.glob("store-*"):
        shutil.rmtree(store)
    seconds = {stage: statistics.median(run.result(stage).cpu_seconds for run in runs) for stage in stages}
    return seconds, counts["documents_out"] / counts["records"]


def as_command(folder, sections):
    """Its cost, each stage's CPU seconds, and the share kept."""
    cost = command("run", write_recipe(folder, **sections), "--workers", 1, "--json")
    stages = {stage["name"]: stage for stage in json.loads(cost.output)["stages"]}
    shutil.rmtree(folder / "store")
    kept = stages["release"]["documents_out"] / stages["ingest"]["documents_in"]
    return cost, {name: stage["cpu_seconds"] for name, stage in stages.items()}, kept


def main(generated_megabytes=1000):
    rows, profiles = [], {}

    def add(text, chain, size, seconds, kept, peer, wall="", peak=""):
        shares = f"{kept:.0%} / {peer[1]:.0%}"
        rows.append([text, chain, size / seconds, peer[0], size / seconds / peer[0], shares, wall, peak, peer[2]])

    for language, name in SETS.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder, records = Path(temporary), read_set(name)
            chains = {"short": short_chain(language)}
            if language == "en":
                chains["every stage"] = every_stage(folder)
            write_jsonl(folder / "data" / "part.jsonl", records)
            size, peer = megabytes(records), datatrove(folder, records, language)
            for chain, sections in chains.items():
                seconds, kept = in_warm_process(folder, sections)
                add(f"{name}, {size:.0f} MB", chain, size, sum(seconds.values()), kept, peer)

            shutil.rmtree(folder / "data")
            size = write_corpus(folder / "data", name, generated_megabytes, files=10)
            first = min((folder / "data").iterdir()).read_bytes().splitlines()
            peer = datatrove(folder, list(map(json.loads, first)), language)
            for chain, sections in chains.items():
                cost, seconds, kept = as_command(folder, sections)
                text = f"generated from {name}, {size:.0f} MB"
                add(text, chain, size, cost.cpu_seconds, kept, peer, cost.seconds, cost.peak_mb)
                profiles[f"{language}, {chain}"] = {stage: spent * 1000 / size for stage, spent in seconds.items()}
    header = ["Text", "Chain", "corpusmill", "datatrove", "Ratio", "Kept", "Wall s", "Peak MB", "datatrove's peak MB"]
    print_table("End to end, MB per CPU-second", header, rows)
    stages = max(profiles.values(), key=len)
    rows = [[stage, *(profile.get(stage, "") for profile in profiles.values())] for stage in stages]
    print_table("CPU-seconds per GB of the generated text", ["Stage", *profiles], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
