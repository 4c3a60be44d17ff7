"""The `pack` step: split, mix and shuffle the tokenized shards, and write them in each format."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.reporting import write_report
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask
from corpusmill.store.blob import Blob
from corpusmill.text.hashing import draws
from corpusmill.tokens.formats import write_llmc, write_megatron, write_nanogpt
from corpusmill.tokens.mixing import Mixture
from corpusmill.tokens.sequences import write_sequences
from corpusmill.tokens.shards import read_rows, with_ids
from corpusmill.tokens.shuffle import Shuffle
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
    vocabulary = Vocabulary.read(job.path("vocabulary"))
    plan = _Plan(job.inputs["rows"], settings)
    shuffles = {split: Shuffle(plan.size(split, vocabulary), out / f"pile.{split}") for split in SPLITS}
    for rows, ids in zip(job.inputs["rows"], job.inputs["ids"], strict=True):
        shard = with_ids(read_rows(rows), ids, vocabulary.width)
        for split, shuffle in shuffles.items():
            for table in plan.tables(shard, split):
                shuffle.add(table)
    totals: dict[str, Any] = {}
    for split, shuffle in shuffles.items():
        stream = Stream.at(out, split)
        totals[split] = stream.write(shuffle.drain())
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
    report = _report(plan, totals, sequences, vocabulary)
    write_report(out, report)
    documents = plan.documents.total()
    return {
        "documents_in": documents,
        "documents_out": documents - plan.left_out,
        **{f"{split}_tokens": totals[split]["tokens"] for split in SPLITS},
    }


class _Plan:
    """Which documents go into each split, how often, and in what order."""

    def __init__(self, shards: Sequence[Blob], settings: PackSettings) -> None:
        self.settings = settings
        split = Split()
        for shard in map(read_rows, shards):
            split.see(shard["split_draw"].to_numpy())
        self.cutoff = split.cutoff(settings.validation_fraction)
        self.mixture = None
        if settings.mix:
            training = (shard.filter(self._members(shard, "train")) for shard in map(read_rows, shards))
            self.mixture = Mixture(training, settings.mix, settings.seed)
        self.documents, self.rows, self.tokens = Counter[str](), Counter[str](), Counter[str]()
        self.left_out = self.repeated = 0
        for shard in map(read_rows, shards):
            for name in SPLITS:
                members, copies = self._members(shard, name), self._copies(shard, name)
                self.documents[name] += int(members.sum())
                self.rows[name] += int(copies.sum())
                self.tokens[name] += int(copies @ shard["tokens"].to_numpy())
                self.left_out += int((copies[members] == 0).sum())
                self.repeated += int((copies > 1).sum())

    def size(self, split: str, vocabulary: Vocabulary) -> int:
        return self.tokens[split] * vocabulary.width + self.rows[split] * _ROW_BYTES

    def tables(self, shard: pa.Table, split: str) -> Iterator[pa.Table]:
        """A table for each time that any of the shard's documents comes, sorted by their places in the split."""
        copies = self._copies(shard, split)
        for copy in range(copies.max(initial=0)):
            rows = np.flatnonzero(copies > copy)
            order = draws(shard["uid_hash"].to_numpy()[rows], f"shuffle/{copy}", self.settings.seed)
            table = shard.take(rows[np.argsort(order)]).append_column("order", pa.array(np.sort(order)))
            yield table.append_column("copy", pa.array(np.full(len(table), copy, np.int32)))

    def _members(self, shard: pa.Table, split: str) -> Mask:
        is_training: Mask = shard["split_draw"].to_numpy() > self.cutoff
        return is_training if split == "train" else ~is_training

    def _copies(self, shard: pa.Table, split: str) -> NDArray[np.int64]:
        members = self._members(shard, split)
        copies = members.astype(np.int64)
        if self.mixture and split == "train":
            copies[members] = self.mixture.copies(shard.select([self.mixture.mix.by, "uid_hash"]).filter(members))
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
