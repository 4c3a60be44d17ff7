"""A few hits of each detector, with the text around them."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import apply_cuts, read_column, read_table
from corpusmill.gates.stage import Surveying
from corpusmill.gates.verdict import EXAMPLES, Example
from corpusmill.text.display import visible
from corpusmill.text.pii import mask

_BEFORE, _AFTER = 16, 40  # characters


class _Place(NamedTuple):
    turn: int
    """How many earlier hits its file has."""
    shard: int
    row: int
    at: int


def collect_examples(job: Job[Surveying]) -> dict[str, dict[str, list[Example]]]:
    """By view and detector: hits from as many different files as can be had. Only their shards are read."""
    chosen: dict[tuple[str, str], list[_Place]] = defaultdict(list)
    turns: Counter[tuple[str, ...]] = Counter()
    for shard, path in enumerate(job.paths("places")):
        for hit in read_table(path).to_pylist():
            key = hit["view"], hit["detector"]
            of_file = (*key, hit["source"], hit["file"])
            chosen[key] = sorted([*chosen[key], _Place(turns[of_file], shard, hit["row"], hit["at"])])[:EXAMPLES]
            turns[of_file] += 1

    found: dict[tuple[str, _Place], Example] = {}
    wanted = {(view, place) for (view, _), places in chosen.items() for place in places}
    for shard in {place.shard for _, place in wanted}:
        records = read_table(job.inputs["records"][shard].path, ["source", "file", "record", "id", "uid"])
        for view in {view for view, place in wanted if place.shard == shard}:
            texts = _read_view(job, view, shard)
            for place in (place for its_view, place in wanted if (its_view, place.shard) == (view, shard)):
                text = snippet(texts[place.row].as_buffer().to_pybytes(), place.at, masked=job.settings.masks_pii)
                found[view, place] = Example(**records.slice(place.row, 1).to_pylist()[0], snippet=text)

    examples: dict[str, dict[str, list[Example]]] = {}
    for (view, detector), places in sorted(chosen.items()):
        examples.setdefault(view, {})[detector] = [found[view, place] for place in places]
    return examples


def snippet(document: bytes, at: int, *, masked: bool = False) -> str:
    """The text around a byte, on one line."""
    before, whole = document[:at].decode(errors="ignore"), document.decode()
    if masked:  # The whole text is masked, because an address cut in half would no longer be recognised.
        before, whole = mask(pa.array([before, whole], pa.large_string())).to_pylist()
    start, end = max(len(before) - _BEFORE, 0), len(before) + _AFTER
    return visible(f"{'…' if start else ''}{whole[start:end]}{'…' if end < len(whole) else ''}")


def _read_view(job: Job[Surveying], view: str, shard: int) -> pa.Array:
    blobs = job.inputs["raw_text" if view == "raw" else "text"]
    cuts: list[Path] = [blob.path for blob in job.inputs["cuts"][shard :: len(blobs)]] if view == "release" else []
    return apply_cuts(read_column(blobs[shard].path, "text"), cuts)
