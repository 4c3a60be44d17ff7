"""What `gate_tokens` checks, read back from the packed files."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tokenizers import decoders

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table, row_count
from corpusmill.tokens.encoder import Encoder, load_encoder
from corpusmill.tokens.stream import SPLITS, Stream

# The round trip goes through the reference library, which is slow, so it takes a sample.
_SAMPLE_SHARDS = 3
_SAMPLE_DOCUMENTS = 200
_SAMPLE_BYTES = 48_000
_SPACE = re.compile(r"[\s▁]+")


def measure(job: Job[None], out: Path) -> None:
    files = {blob.name: blob.path for blob in job.inputs["packed"]}
    encoder = load_encoder(files["tokenizer.json"], files["vocabulary.json"])
    streams = [Stream(s, files[f"{s}.bin"], files[f"{s}.documents.parquet"], encoder.vocabulary) for s in SPLITS]
    found = sum(map(_scan, streams), Counter[str]())
    shards = [path for path in job.paths("documents") if row_count(path)]
    expected = sum(map(row_count, shards)) - json.loads(files["report.json"].read_bytes())["left_out"]
    round_trips = _round_trips(streams, shards, encoder)
    measurements = {
        **{f"{stream.split}_tokens": stream.token_count for stream in streams},
        "missing_documents": abs(expected - found["whole_documents"]),
        "out_of_range_ids": found["out_of_range"],
        "unknown_token_rate": found["unknown"] / max(sum(stream.token_count for stream in streams), 1),
        "round_trip_failure_rate": round_trips.count(False) / max(len(round_trips), 1),
    }
    (out / "measurements.json").write_text(json.dumps(measurements))


def _scan(stream: Stream) -> Counter[str]:
    """A document is whole if its one end token is where the table says that it ends."""
    found, vocabulary = Counter[str](), stream.vocabulary
    for batch in stream.documents("start", "tokens", "copy"):
        starts = batch["start"].to_numpy()
        ends = starts + batch["tokens"].to_numpy()
        position, markers = int(starts[0]), [np.empty(0, np.int64)]
        for block in stream.blocks(position, min(int(ends[-1]), stream.token_count)):
            markers.append(np.flatnonzero(block == vocabulary.end_id) + position)
            position += len(block)
            found["out_of_range"] += int(np.count_nonzero(block.view(f"u{block.itemsize}") >= vocabulary.size))
            if vocabulary.unknown_id is not None:
                found["unknown"] += int(np.count_nonzero(block == vocabulary.unknown_id))
        before_start, before_last, before_end = np.searchsorted(np.concatenate(markers), [starts, ends - 1, ends])
        whole = (before_start == before_last) & (before_end == before_last + 1)
        found["whole_documents"] += int((whole & (batch["copy"].to_numpy() == 0)).sum())
    return found


def _round_trips(streams: Sequence[Stream], shards: Sequence[Path], encoder: Encoder) -> list[bool]:
    results = []
    chosen = shards[:: -(-len(shards) // _SAMPLE_SHARDS) or 1]
    for shard in chosen:
        documents = read_table(shard, ["uid", "text"])
        uids = documents["uid"].combine_chunks()
        for stream in streams:
            budget = _SAMPLE_BYTES // (len(chosen) * len(streams))
            for row in _sample(stream, uids, budget):
                text = documents["text"][uids.index(row["uid"]).as_py()].as_py()
                results.append(_comes_back(stream.read(row["start"], row["tokens"])[:-1], text, encoder))
    return results


def _sample(stream: Stream, uids: pa.Array, budget: int) -> list[dict[str, int]]:
    """The first of the shuffled documents that are among `uids` and fit the budget, or else the shortest."""
    for batch in stream.documents("uid", "start", "tokens", "text_bytes"):
        if len(among := batch.filter(pc.is_in(batch["uid"], uids))):
            sizes = among["text_bytes"].to_numpy()
            short = np.flatnonzero(sizes <= budget // 2)[:_SAMPLE_DOCUMENTS]
            rows = short[np.cumsum(sizes[short]) <= budget] if len(short) else [sizes.argmin()]
            return list(among.take(rows).to_pylist())
    return []


def _comes_back(ids: NDArray[np.integer], text: str, encoder: Encoder) -> bool:
    """The ids must be the reference library's, and decode to the text but for what the tokenizer means to change."""
    if not np.array_equal(ids, encoder.encode_by_reference(text.encode())):
        return False
    if encoder.vocabulary.unknown_id in ids:  # `unknown_token_rate` answers for these.
        return True
    tokenizer = encoder.reference
    if isinstance(tokenizer.decoder, decoders.WordPiece):
        tokenizer.decoder.cleanup = False  # It would turn "do not" into "don't".
    decoded = tokenizer.decode(ids.tolist(), skip_special_tokens=False)
    normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
    return decoded == text or _SPACE.sub("", decoded) == _SPACE.sub("", normalize(text))
