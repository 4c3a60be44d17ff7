"""Texts to tokenize, and readers that follow the published layouts and share no code with the writers."""

import json
import random
import struct
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from corpusmill.contract.stage import Output
from corpusmill.pipeline.planning import plan_jobs
from corpusmill.tokens.measure import measure

_ENGLISH = [
    ["The miller", "A heron", "My neighbour", "The old ferry", "Every child", "One lantern"],
    [" watches", " follows", " remembers", " circles", " avoids", " paints"],
    [" the river", " a stone bridge", " the orchard", " two barges", " the market", " an empty barn"],
    [" at dawn. ", " in winter. ", " all day. ", " after rain. ", " without a sound.\n", " on Sundays. "],
]
_CHINESE = [
    ["清晨", "冬天", "雨后", "傍晚", "周末", "去年"],
    ["磨坊主", "一只白鹭", "我的邻居", "孩子们", "船夫", "老师"],
    ["望着", "想起", "走过", "画下", "避开", "找到"],
    ["小河。", "石桥。", "果园。", "两条货船。", "集市。\n", "空谷仓。"],
]


def stories(count, seed=0, sentences=(2, 12), grammars=(_ENGLISH, _CHINESE)):
    """Distinct texts, English and Chinese in turn."""
    rng = random.Random(seed)
    return [
        "".join(rng.choice(slot) for _ in range(rng.randint(*sentences)) for slot in grammars[i % len(grammars)])
        + f"{seed}/{i}"
        for i in range(count)
    ]


def byte_tokenizer(path, first_id=0):
    """A byte-level BPE with a few merges, whose useful ids begin at `first_id`."""
    merges = [("t", "h"), ("th", "e"), ("Ġ", "the"), ("e", "r"), ("'", "s")]
    tokens = [f"filler{i}" for i in range(first_id)] + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({t: i for i, t in enumerate(tokens + [a + b for a, b in merges])}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(path))
    return tokenizer


class Packed:
    def __init__(self, outcome):
        self.run = outcome.run
        self.folder = outcome.run.blobs(Output("pack", "train"))[0].path.parent
        self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.vocabulary = json.loads((self.folder / "vocabulary.json").read_text())
        self.end = self.vocabulary["end_id"]
        self.report = outcome.stage("pack").reports["pack"]

    @property
    def digests(self):
        return {blob.name: blob.digest for blob in self.run.blobs(Output("pack"))}

    def measurements(self, scratch):
        measure(plan_jobs(self.run.stages["gate_tokens"].steps[0], self.run)[0], scratch)
        return json.loads((scratch / "measurements.json").read_text())

    def table(self, name):
        return pq.read_table(self.folder / f"{name}.parquet").to_pylist()

    def texts(self, split, layout="megatron"):
        documents = getattr(self, layout)(split)
        assert all(ids[-1] == self.end and ids.count(self.end) == 1 for ids in documents)
        return self.tokenizer.decode_batch([ids[:-1] for ids in documents], skip_special_tokens=False)

    def megatron(self, split):
        index, data = (self.folder / f"{split}.idx").read_bytes(), (self.folder / f"{split}.bin").read_bytes()
        assert index[:9] == b"MMIDIDX\x00\x00"
        version, code, count, boundary_count = struct.unpack_from("<QBQQ", index, 9)
        assert (version, len(index)) == (1, 34 + 12 * count + 8 * boundary_count)
        lengths = struct.unpack_from(f"<{count}i", index, 34)
        offsets = struct.unpack_from(f"<{count}q", index, 34 + 4 * count)
        boundaries = struct.unpack_from(f"<{boundary_count}q", index, 34 + 12 * count)
        kind = " BbhiqdfH"[code]
        sequences = [struct.unpack_from(f"<{n}{kind}", data, at) for n, at in zip(lengths, offsets, strict=True)]
        return [[token for sequence in sequences[a:b] for token in sequence] for a, b in pairwise(boundaries)]

    def nanogpt(self, split):
        dtype = "<u2" if self.tokenizer.get_vocab_size() <= 65536 else "<u4"
        return self._after_each_end(np.fromfile(self.folder / f"{split}.bin", dtype).tolist())

    def llmc(self, split):
        tokens = []
        for path in sorted(self.folder.glob(f"{split}.llmc-*.bin")):
            data = path.read_bytes()
            magic, version, count, *rest = struct.unpack_from("<256i", data)
            assert not any(rest)
            tokens += struct.unpack(
                f"<{count}{ {(20240520, 1): 'H', (20240801, 7): 'I'}[magic, version] }", data[1024:]
            )
        return self._after_each_end(tokens)

    def sequences(self, split):
        length = self.report["sequences"][split]["length"]
        rows = np.fromfile(self.folder / f"{split}.sequences.bin", self.vocabulary["dtype"]).reshape(-1, length)
        documents = {}
        for piece in sorted(self.table(f"{split}.pieces"), key=lambda piece: piece["offset"]):
            ids = documents.setdefault((piece["uid"], piece["copy"]), [])
            assert len(ids) == piece["offset"]
            ids += rows[piece["sequence"], piece["start"] : piece["start"] + piece["tokens"]].tolist()
        return list(documents.values())

    def _after_each_end(self, tokens):
        ends = [0, *(i + 1 for i, token in enumerate(tokens) if token == self.end)]
        assert ends[-1] == len(tokens)
        return [tokens[a:b] for a, b in pairwise(ends)]
