"""What changed between two releases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from corpusmill.errors import InputError
from corpusmill.pipeline.planning import changed_settings
from corpusmill.store.base import MANIFEST
from corpusmill.store.blob import Blob
from corpusmill.store.versions import Manifest, Versions
from corpusmill.text.display import aligned, visible


@dataclass(frozen=True)
class Release:
    """A release or candidate, in a store or copied out of one."""

    manifest: Manifest
    files: Sequence[Blob]

    @classmethod
    def named(cls, versions: Versions, name: str) -> "Release":
        manifest = versions.require_documents(name, "diff")
        return cls(manifest, versions.blobs(manifest))

    @classmethod
    def in_folder(cls, folder: Path) -> "Release":
        if not (folder / MANIFEST).is_file() or not (folder / "ledger").is_dir():
            raise InputError(f"{folder} is no release or candidate: it lacks {MANIFEST} or ledger/.")
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except ValidationError as error:
            raise InputError(f"{folder / MANIFEST} is damaged.") from error
        files = [Blob(name, str(folder / name), info.digest, info.size) for name, info in manifest.files.items()]
        return cls(manifest, files)


@dataclass(frozen=True)
class Difference:
    old: Manifest
    new: Manifest
    added: Counter[str]
    """Documents that only the new release keeps, by why the old one did not."""
    removed: Counter[str]
    examples: dict[str, list[str]]
    """A few ids for each of those causes."""
    rewritten: int
    """Documents that both keep, with different text."""

    @property
    def settings(self) -> list[str]:
        return list(changed_settings(self.old.recipe, self.new.recipe))

    @property
    def rows(self) -> list[tuple[str, str, str, str]]:
        return [
            (change, f"{count:,}", cause, ", ".join(self.examples[cause]))
            for change, causes in (("added", self.added), ("removed", self.removed))
            for cause, count in causes.most_common()
        ]


def compare(old: Release, new: Release) -> Difference:
    columns = ["uid", "id", "kept", "stage", "reason"]
    before, after = _differing(old, new, "ledger/", columns), _differing(new, old, "ledger/", columns)
    examples: dict[str, list[str]] = {}
    added = _kept_only_in(after, before, "new in the sources", "was dropped at", examples)
    removed = _kept_only_in(before, after, "gone from the sources", "now dropped at", examples)
    old_texts, new_texts = (_differing(*pair, "documents/", ["uid", "text"]) for pair in ((old, new), (new, old)))
    both = old_texts.join(new_texts, "uid", join_type="inner", right_suffix="_new")
    rewritten = pc.sum(pc.not_equal(both["text"], both["text_new"]), min_count=0).as_py()
    return Difference(old.manifest, new.manifest, added, removed, examples, rewritten)


def as_text(difference: Difference) -> str:
    old, new = difference.old, difference.new
    lines = [
        f"{old.name} → {new.name}: {old.counts['documents_out']:,} → {new.counts['documents_out']:,} documents; "
        f"{difference.added.total():,} added, {difference.removed.total():,} removed, "
        f"{difference.rewritten:,} with changed text"
    ]
    if difference.rows:
        lines += [
            "",
            *(f"  {line}" for line in aligned([("", "documents", "why", "for example"), *difference.rows], right=[1])),
        ]
    settings = [f"  {visible(line)}" for line in difference.settings]
    return "\n".join([*lines, "", "Settings changed:" if settings else "No setting changed.", *settings])


def _differing(own: Release, other: Release, prefix: str, columns: list[str]) -> pa.Table:
    """The rows of the files that the other release does not have too, with any text as its hash."""
    shared = {blob.digest for blob in other.files}
    files = [blob for blob in own.files if blob.name.startswith(prefix)]
    tables = [_hashed(_read(blob, columns)) for blob in files if blob.digest not in shared]
    return pa.concat_tables(tables or [_hashed(_read(files[0], columns).slice(0, 0))])


def _read(blob: Blob, columns: list[str]) -> pa.Table:
    try:
        with blob.open() as file:
            return pq.ParquetFile(file).read(columns)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"{blob.location} is missing or damaged.") from error


def _hashed(table: pa.Table) -> pa.Table:
    if "text" not in table.column_names:
        return table
    from corpusmill.text.hashing import content_hashes

    return pa.table({"uid": table["uid"], "text": content_hashes(table["text"])[:, 0]})


def _kept_only_in(
    own: pa.Table, other: pa.Table, absent: str, dropped: str, examples: dict[str, list[str]]
) -> Counter[str]:
    kept = own.filter(own["kept"])
    theirs = other.take(pc.index_in(kept["uid"], other["uid"].combine_chunks()))
    cause = pc.binary_join_element_wise(f"{dropped} ", theirs["stage"], ": ", theirs["reason"], "").fill_null(absent)
    changed = pa.table({"cause": cause, "name": pc.coalesce(kept["id"], kept["uid"])})
    changed = changed.filter(pc.invert(theirs["kept"].fill_null(False)))
    causes = Counter({row["values"]: row["counts"] for row in changed["cause"].value_counts().to_pylist()})
    for name in causes:
        examples[name] = changed.filter(pc.equal(changed["cause"], name))["name"][:3].to_pylist()
    return causes
