"""The `pack` step: split, mix and shuffle the tokenized shards, and write them in each format."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.text.hashing import draws
from corpusmill.tokens.formats import write_llmc, write_megatron, write_nanogpt
from corpusmill.tokens.mixing import Mixture
from corpusmill.tokens.sequences import write_sequences
from corpusmill.tokens.shards import read_shard
from corpusmill.tokens.shuffle import shuffled
from corpusmill.tokens.split import Split
from corpusmill.tokens.stage import PackSettings
from corpusmill.tokens.stream import SPLITS, Stream
from corpusmill.tokens.vocabulary import Vocabulary

_WRITERS = {"megatron": write_megatron, "nanogpt": write_nanogpt, "llmc": write_llmc}
_ROW_BYTES = 120  # a document's columns but for its ids


def pack(job: Job[PackSettings], out: Path) -> dict[str, int]:
    settings = job.settings
    for name in ("tokenizer", "vocabulary"):
        shutil.copyfile(job.path(name), out / f"{name}.json")
    plan = _Plan(job.paths("shards"), settings)
    totals: dict[str, Any] = {}
    for split in SPLITS:
        stream = Stream.at(out, split)
        tables = shuffled(plan.tables(split), plan.size(split, stream.vocabulary), out)
        totals[split] = stream.write(tables)
        for name in _WRITERS.keys() & settings.formats:
            _WRITERS[name](stream, out)
    (out / "splits.json").write_text(json.dumps(totals))
    sequences = {
        split: write_sequences(
            Stream.at(out, split), out, settings.sequence_length, best_fit=settings.packing == "best_fit"
        )
        for split in SPLITS
        if "sequences" in settings.formats
    }
    report = _report(plan, totals, sequences, Vocabulary.read(job.path("vocabulary")))
    (out / "report.json").write_text(json.dumps(report))
    documents = plan.documents.total()
    return {
        "documents_in": documents,
        "documents_out": documents - plan.left_out,
        **{f"{split}_tokens": totals[split]["tokens"] for split in SPLITS},
    }


class _Plan:
    """Which documents go into each split, how often, and in what order."""

    def __init__(self, shards: list[Path], settings: PackSettings) -> None:
        self.shards, self.settings = shards, settings
        split = Split()
        for shard in map(read_shard, shards):
            split.see(shard["split_draw"].to_numpy())
        self.cutoff = split.cutoff(settings.validation_fraction)
        self.mixture = None
        if settings.mix:
            narrow = (shard.drop_columns("ids") for shard in map(read_shard, shards))
            training = (shard.filter(shard["split_draw"].to_numpy() > self.cutoff) for shard in narrow)
            self.mixture = Mixture(training, settings.mix, settings.seed)
        self.documents, self.rows, self.tokens = Counter[str](), Counter[str](), Counter[str]()
        self.left_out = self.repeated = 0
        for shard in map(read_shard, shards):
            for name in SPLITS:
                members, copies = self._members(shard, name), self._copies(shard, name)
                self.documents[name] += int(members.sum())
                self.rows[name] += int(copies.sum())
                self.tokens[name] += int(copies @ shard["tokens"].to_numpy())
                self.left_out += int((copies[members] == 0).sum())
                self.repeated += int((copies > 1).sum())

    def size(self, split: str, vocabulary: Vocabulary) -> int:
        return self.tokens[split] * vocabulary.width + self.rows[split] * _ROW_BYTES

    def tables(self, split: str) -> Iterator[pa.Table]:
        for shard in map(read_shard, self.shards):
            copies = self._copies(shard, split)
            for copy in range(copies.max(initial=0)):
                table = shard.filter(copies > copy)
                order = draws(table["uid_hash"].to_numpy(), f"shuffle/{copy}", self.settings.seed)
                table = table.append_column("order", pa.array(order))
                yield table.append_column("copy", pa.array(np.full(len(table), copy, np.int32)))

    def _members(self, shard: pa.Table, split: str) -> np.ndarray:
        return np.equal(shard["split_draw"].to_numpy() > self.cutoff, split == "train")

    def _copies(self, shard: pa.Table, split: str) -> np.ndarray:
        members = self._members(shard, split)
        copies = members.astype(np.int64)
        if self.mixture and split == "train":
            copies[members] = self.mixture.copies(shard.drop_columns("ids").filter(members))
        return copies


def _report(
    plan: _Plan, totals: dict[str, Any], sequences: dict[str, dict[str, int]], vocabulary: Vocabulary
) -> dict[str, Any]:
    summary = [
        f"{split}: {total['tokens']:,} tokens in {total['documents']:,} documents." for split, total in totals.items()
    ]
    summary.append(f"The vocabulary has {vocabulary.size:,} tokens, stored as {vocabulary.dtype}.")
    if "nanogpt" in plan.settings.formats and vocabulary.dtype != "uint16":
        summary.append(f"nanoGPT assumes uint16: change the dtype in its `get_batch` to {vocabulary.dtype}.")
    if plan.cutoff > plan.settings.validation_fraction:
        summary.append("The corpus is so small that validation took more than `validation_fraction`.")
    tables = []
    if plan.mixture:
        summary.append(f"The mix repeats {plan.repeated:,} documents and leaves out {plan.left_out:,}.")
        rows = [
            [group, portion.available, portion.tokens, round(portion.tokens / portion.available, 3)]
            for group, portion in plan.mixture.portions.items()
        ]
        summary += [f"{group}: {tokens:,} tokens, {epochs:g} epochs." for group, _, tokens, epochs in rows]
        header = [plan.mixture.mix.by, "tokens available", "tokens used", "epochs"]
        tables.append({"title": "Training mix", "header": header, "rows": rows})
    for split, made in sequences.items():
        summary.append(
            f"{split}: {made['sequences']:,} sequences of {made['length']:,} tokens; "
            f"{made['padding_tokens'] / max(made['sequences'] * made['length'], 1):.2%} is padding, and "
            f"{made['documents_cut_that_would_fit']:,} documents that would fit in one are cut."
        )
    return {"summary": summary, "tables": tables, "left_out": plan.left_out, "sequences": sequences}
