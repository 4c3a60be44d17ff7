"""What happened to one document, and why."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Output
from corpusmill.contract.tables import RECORDS, read_column, record_place
from corpusmill.contract.verdicts import VERDICTS
from corpusmill.pipeline.run import Run
from corpusmill.reports.shards import Shards
from corpusmill.text.display import aligned, shortened, visible

_WORD = re.compile(r"[^\W\u2e80-\U0003ffff]+|\s+|.", re.DOTALL)
_WORDS_COMPARED = 6000  # difflib is quadratic at worst.
_CONTEXT = 60
_PLACE = re.compile(r"(?P<source>[^/]+)/(?P<file>.+):(?P<record>\d{1,18})")

Difference = tuple[Literal["same", "only_here", "only_in_keeper"], str]


@dataclass(frozen=True)
class Document:
    fields: dict[str, Any]
    """Its record, its verdict and its scores."""
    text: str
    """Cleaned, and after any cuts."""
    cuts: list[tuple[str, str, str]]
    """The stage, the reason and the text of each cut."""
    changed_by_cleaning: bool
    compared_text: str
    """As exact_dedup and near_dedup saw it, before span_dedup's cuts."""

    @property
    def place(self) -> str:
        return record_place(self.fields)

    @property
    def name(self) -> str:
        return str(self.fields["id"] or self.fields["uid"])

    @property
    def scores(self) -> dict[str, str]:
        return {
            name: f"{value:.5g}" if isinstance(value, float) else str(value)
            for name, value in self.fields.items()
            if value is not None and name not in (*RECORDS.names, *VERDICTS.names)
        }

    @property
    def verdict(self) -> str:
        fields = self.fields
        if fields["stage"] is None:
            return "Kept"
        evidence = [fields["detail"]] if fields["detail"] else []
        if fields["value"] is not None:
            evidence.append(f"value {fields['value']:.5g}")
        elif fields["similarity"] is not None:
            evidence.append(f"similarity {fields['similarity']:.5g}")
        if fields["limit"] is not None:
            evidence.append(f"limit {fields['limit']:.5g}")
        return f"Dropped at {fields['stage']}: {fields['reason']}" + (f" ({', '.join(evidence)})" if evidence else "")


@dataclass(frozen=True)
class Explanation:
    document: Document
    keeper: Document | None
    """The document that this one duplicates, where it is in this corpus."""

    @property
    def differences(self) -> list[Difference]:
        """Empty for an exact copy, and for a document that only shares passages: its cuts show those."""
        if not self.keeper or self.document.fields["stage"] != "near_dedup":
            return []
        ours, theirs = self.document.compared_text, self.keeper.compared_text
        return list(_differences(ours, theirs)) if ours != theirs else []


def locate(shards: Shards, query: str) -> Iterator[tuple[int, int]]:
    """The shard and row of each record with this id, uid or URL, or at this `source/file:record`."""
    place = _PLACE.fullmatch(query)
    for shard in range(len(shards)):
        table = shards.read(shard, ["uid", "id", "url", *(place.groupdict() if place else ())])
        found = pa.repeat(False, table.num_rows)
        for column in ("uid", "id", "url"):
            found = pc.or_kleene(found, pc.equal(table[column], query))
        if place:
            in_file = pc.and_(pc.equal(table["source"], place["source"]), pc.equal(table["file"], place["file"]))
            found = pc.or_kleene(found, pc.and_(in_file, pc.equal(table["record"], int(place["record"]))))
        if table.num_rows:
            yield from ((shard, row) for row in pc.indices_nonzero(found).to_pylist())


def read_document(shards: Shards, shard: int, row: int) -> Document:
    cleaned = shards.texts(shard)[row].as_py()
    text, compared, cuts = cleaned, cleaned, []
    for done, spans in enumerate(shards.cuts(shard), start=1):
        if own := spans.filter(pc.equal(spans["row"], row)).to_pylist():
            before = text.encode()
            cuts += [(cut["stage"], cut["reason"], before[cut["start"] : cut["end"]].decode()) for cut in own]
            text = shards.texts(shard, cuts=done)[row].as_py()
            compared = compared if own[0]["stage"] == "span_dedup" else text
    raw = read_column(shards.blobs(shards.corpus.raw_text)[shard].path, "text")[row].as_py()
    return Document(shards.read(shard).slice(row, 1).to_pylist()[0], text, cuts, raw != cleaned, compared)


def explain(shards: Shards, shard: int, row: int) -> Explanation:
    document = read_document(shards, shard, row)
    keeper = document.fields["duplicate_of"]
    place = next(locate(shards, keeper), None) if keeper else None
    return Explanation(document, read_document(shards, *place) if place else None)


def find_and_explain(shards: Shards, query: str, limit: int) -> tuple[list[Explanation], bool]:
    """Ids may repeat, so there may be several. Also says whether there are more than `limit`."""
    places = list(islice(locate(shards, query.strip()), limit + 1))
    return [explain(shards, *place) for place in places[:limit]], len(places) > limit


def nearest(shards: Shards, text: str, count: int) -> list[tuple[float, Explanation]]:
    """The records most like a text, dropped ones included, each with its exact Jaccard similarity."""
    from corpusmill.dedup.near.nearest import Shard, nearest_documents
    from corpusmill.dedup.near.stage import SIGNATURES

    run = shards.run
    signed = run.recipe.near_dedup if (result := run.result("near_dedup")) and not result.error else None
    texts = run.blobs(shards.corpus.text)
    cuts = [run.blobs(output) for output in run.pipeline.corpus_after["near_dedup"].cuts] if signed else []
    signatures = run.blobs(Output(SIGNATURES, "signatures")) if signed else [None] * len(texts)
    places = [Shard(blob, [own[i] for own in cuts], signatures[i]) for i, blob in enumerate(texts)]
    found = nearest_documents(text, places, count, signed.signing if signed else None)
    return [(neighbour.similarity, explain(shards, neighbour.shard, neighbour.row)) for neighbour in found]


def run_heading(run: Run) -> str:
    """The last run may be a trial, or may have stopped before the stage that would drop a document."""
    release = run.result("release") if "release" in run.stages else None
    outcome = f"gave {release.published}" if release and release.published else "did not reach a release"
    return f"In the run of {run.record.started:%Y-%m-%d %H:%M} UTC, which {outcome}:"


def as_text(explanation: Explanation, text_limit: int) -> str:
    document, keeper = explanation.document, explanation.keeper
    facts = [("uid", document.fields["uid"]), ("from", document.place)]
    facts += [(name, document.fields[name]) for name in ("url", "duplicate_of") if document.fields[name]]
    if keeper:
        facts.append(("duplicates", f"{keeper.name}  {keeper.place}  ({keeper.verdict})"))
    if document.changed_by_cleaning:
        facts.append(("cleaning", "changed the text"))
    facts += document.scores.items()
    facts += [(f"cut by {stage}", f"{reason}: {shortened(text, 200)}") for stage, reason, text in document.cuts]
    lines = [visible(f"{document.name}: {document.verdict}"), "", *(f"  {line}" for line in aligned(facts)), ""]
    text = document.text
    if differences := explanation.differences:
        marks = {"same": "{}", "only_here": "[+{}+]", "only_in_keeper": "[-{}-]"}
        text = "".join(marks[kind].format(piece) for kind, piece in differences)
        lines += ["  [+only in this document+]  [-only in the one that it duplicates-]", ""]
    return "\n".join([*lines, *(f"  | {visible(line)}" for line in shortened(text, text_limit).split("\n"))])


def _differences(text: str, keeper: str) -> Iterator[Difference]:
    ours, theirs = ([word[0] for word in islice(_WORD.finditer(one), _WORDS_COMPARED)] for one in (text, keeper))
    changes = difflib.SequenceMatcher(None, theirs, ours).get_opcodes()
    truncated = _WORDS_COMPARED in (len(ours), len(theirs))
    if truncated and changes[-1][0] != "equal":
        changes.pop()  # It only shows that the two were cut off at different places.
    for kind, their_start, their_end, our_start, our_end in changes:
        here, there = "".join(ours[our_start:our_end]), "".join(theirs[their_start:their_end])
        if kind == "equal":
            yield "same", here if len(here) < 3 * _CONTEXT else f"{here[:_CONTEXT]} … {here[-_CONTEXT:]}"
            continue
        if there:
            yield "only_in_keeper", there
        if here:
            yield "only_here", here
    if truncated:
        yield "same", " … (the rest is not compared)"
