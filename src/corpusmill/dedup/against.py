"""The setting `against`: documents outside the corpus that count as earlier than all of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from corpusmill.contract.graph import Graph
from corpusmill.contract.settings import FileSet, Section
from corpusmill.contract.stage import Files, Input, Inputs, Released, Step
from corpusmill.errors import InputError
from corpusmill.store.clients import without_credentials
from corpusmill.store.versions import is_release_folder

_VERSION = re.compile(r"\w[\w.-]*/(v|candidate-)\d+")
_LATEST = re.compile(r"(\w[\w.-]*/)?latest")


class AgainstSettings(Section):
    against: FileSet | None = None
    """Also remove what repeats this: a release in the store such as `web/v3`, a release's folder, or any files."""


@dataclass(frozen=True)
class Reference:
    """With no `against`, it is empty and adds no steps."""

    label: str | None = None
    records: Input | None = None
    text: Input | None = None
    manifest: Input | None = None
    reading: Sequence[Step] = ()

    def twin(self, step: Step, inputs: Inputs) -> list[Step]:
        """A per-shard step again, with a job for each of the reference's files."""
        split = "corpusmill.dedup.splits:by_file"
        twin = replace(step, name=f"{step.name}_against", per_shard={}, shared=inputs, split=split)
        return [twin] if self.label else []


def find_reference(stage: str, against: FileSet | None, graph: Graph) -> Reference:
    if against is None:
        return Reference()
    setting, path = f"{stage}.against", against.path.rstrip("/")
    folder = graph.base / path
    _, own_releases, below = f"/{path}/".partition(f"/releases/{graph.name}/")
    names_latest = (path == graph.name or _LATEST.fullmatch(path)) and not folder.exists()
    if names_latest or (own_releases and not _VERSION.fullmatch(f"{graph.name}/{below.partition('/')[0]}")):
        raise InputError(
            f"{setting}: {path!r} moves with each release, and a recipe set against its own last release would drop "
            f"all that it has kept. Name one version, such as {graph.name}/v1."
        )
    if is_release_folder(folder):
        documents = Files(f"{path}/documents", setting)
        return Reference(path, documents, documents, Files(f"{path}/manifest.json", setting))
    if _VERSION.fullmatch(path) and not folder.exists():
        return Reference(path, Released(path, setting), Released(path, setting))
    examples = graph.read_examples(setting, setting, [against])
    return Reference(without_credentials(against.path), examples.records, examples.text, reading=examples.steps)
