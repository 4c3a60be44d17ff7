"""Writes a small store in today's format, for every later version to open. Usage: python -m tests.store.archive"""

import json
import tarfile
import tempfile
from pathlib import Path

from corpusmill.store.base import FORMAT
from tests.support import Project, prose

TEXTS = [prose(number) for number in range(20)]
SECTIONS = {"clean": {}, "exact_dedup": {}}


def write_sources(project):
    project.write("data/a.jsonl", [*TEXTS, {"id": "copy", "text": TEXTS[0]}])


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_sources(project := Project(folder))
        project.run(gated=True, **SECTIONS)
        (record,) = Path(folder).glob("store/runs/*/*/run.json")
        record.write_text(json.dumps(json.loads(record.read_text()) | {"recipe_file": "recipe.yaml"}))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.gz"), "w:gz") as archive:
            archive.add(Path(folder, "store"), "store", filter=anonymous)
