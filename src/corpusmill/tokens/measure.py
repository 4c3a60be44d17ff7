"""What `gate_tokens` checks, read back from the packed files."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from tokenizers import decoders

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_table
from corpusmill.store.blob import Blob
from corpusmill.tokens.encoder import Encoder, load_encoder
from corpusmill.tokens.stream import SPLITS, Stream

# The round trip goes through the reference library, which is slow, so it takes a sample.
_SAMPLE_SHARDS = 3
_SAMPLE_DOCUMENTS = 60
_SAMPLE_CHARACTERS = 1000
_SPACE = re.compile(r"[\s▁]+")


def measure(job: Job[None], out: Path) -> None:
    files = {blob.name: blob for blob in job.inputs["packed"]}
    encoder = load_encoder(files["tokenizer.json"].path, files["vocabulary.json"].path)
    streams = [
        Stream(split, files[f"{split}.bin"].path, files[f"{split}.documents.parquet"].path, encoder.vocabulary)
        for split in SPLITS
    ]
    found = sum(map(_scan, streams), Counter[str]())
    released = [(blob, _row_count(blob)) for blob in job.inputs["documents"]]
    expected = sum(rows for _, rows in released) - json.loads(files["report.json"].path.read_bytes())["left_out"]
    round_trips = _round_trips(streams, [blob for blob, rows in released if rows], encoder)
    measurements = {
        **{f"{stream.split}_tokens": stream.token_count for stream in streams},
        "missing_documents": abs(expected - found["whole_documents"]),
        "out_of_range_ids": found["out_of_range"],
        "unknown_token_rate": found["unknown"] / max(sum(stream.token_count for stream in streams), 1),
        "round_trip_failure_rate": round_trips.count(False) / max(len(round_trips), 1),
    }
    (out / "measurements.json").write_text(json.dumps(measurements))


def _row_count(shard: Blob) -> int:
    with shard.open() as file:
        return int(pq.read_metadata(file).num_rows)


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


def _round_trips(streams: Sequence[Stream], shards: Sequence[Blob], encoder: Encoder) -> list[bool]:
    results = []
    chosen = shards[:: -(-len(shards) // _SAMPLE_SHARDS) or 1]
    for shard in chosen:
        documents = read_table(shard.path, ["uid", "text"])
        uids = documents["uid"].combine_chunks()
        for stream in streams:
            for row in _first_among(stream, uids, _SAMPLE_DOCUMENTS // (len(chosen) * len(streams))):
                text = documents["text"][uids.index(row["uid"]).as_py()].as_py()
                results.append(_comes_back(stream.read(row["start"], row["tokens"])[:-1], text, encoder))
    return results


def _first_among(stream: Stream, uids: pa.Array, count: int) -> list[dict[str, int]]:
    """The stream is shuffled, so these are a random sample."""
    batches = stream.documents("uid", "start", "tokens")
    among = (batch.filter(pc.is_in(batch["uid"], uids))[:count] for batch in batches)
    return list(islice((row for batch in among for row in batch.to_pylist()), count))


def _comes_back(ids: NDArray[np.integer], text: str, encoder: Encoder) -> bool:
    """The ids must be the reference library's, and decode to the text but for what the tokenizer means to change."""
    start = text[:_SAMPLE_CHARACTERS]
    expected = encoder.encode_by_reference(start.encode())
    # Cutting a text changes the tokens near the cut.
    settled = slice(None if start == text else len(expected) // 2)
    if not np.array_equal(ids[settled], expected[settled]):
        return False
    if encoder.vocabulary.unknown_id in expected:  # `unknown_token_rate` answers for these.
        return True
    tokenizer = encoder.reference
    if isinstance(tokenizer.decoder, decoders.WordPiece):
        tokenizer.decoder.cleanup = False  # It would turn "do not" into "don't".
    decoded = tokenizer.decode(expected.tolist(), skip_special_tokens=False)
    normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
    return decoded == start or _SPACE.sub("", decoded) == _SPACE.sub("", normalize(start))
