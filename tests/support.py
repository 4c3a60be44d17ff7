"""What tests share: a scratch project that runs the real pipeline, and real text where it is at hand."""

import json
import subprocess
import sys
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

from benchmarks.data import DATA, read_set
from benchmarks.harness import write_jsonl
from corpusmill.pipeline.engine import run_stage
from corpusmill.pipeline.results import RunOptions
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.recipe_files import read_settings
from corpusmill.sample import write_sample


def real_path(name):
    """A file or folder among the real corpora. The test is skipped where they are absent."""
    if not (DATA / name).exists():
        pytest.skip(f"the real corpus {name} is not in {DATA}")
    return DATA / name


def real_records(name):
    real_path(name)
    return read_set(name)


class Project:
    """A folder with data files, a recipe and a store."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.recipe_file = self.folder / "recipe.yaml"

    def write(self, name, records):
        """Write texts or records as JSON Lines. A bare text gets its position as its id."""
        rows = ({"id": str(i), "text": r} if isinstance(r, str) else r for i, r in enumerate(records))
        return write_jsonl(self.folder / name, rows)

    def recipe(self, **sections):
        """Write a recipe. By default its one source, `data`, is everything in the folder data/."""
        settings = {"name": "test", "sources": [{"name": "data", "path": "data"}], **sections}
        self.recipe_file.write_text(json.dumps(settings, ensure_ascii=False, default=str), encoding="utf-8")
        return self.recipe_file

    def run(self, *, gated=False, until=None, options=None, overrides=None, workers=0, **sections):
        """Run a recipe of these sections. Gates take seconds and refuse odd corpora, so they run only if `gated`."""
        run = Run.start(self.recipe(**sections), RunOptions(overrides=overrides or {}, **options or {}))
        with Workers(workers) as pool:
            for name in run.stages:
                if gated or not name.startswith("gate_"):
                    run_stage(run, name, pool)
                if name == until:
                    break
        return Outcome(run)


class Outcome:
    def __init__(self, run):
        self.run = run

    def stage(self, name):
        return self.run.result(name)

    @property
    def release(self):
        return self.stage("release").published

    @property
    def path(self):
        return Path(self.run.versions.location(self.release))

    @property
    def documents(self):
        return self._rows("documents/")

    @property
    def texts(self):
        return [document["text"] for document in self.documents]

    @property
    def ledger(self):
        return self._rows("ledger/")

    def _rows(self, folder):
        blobs = self.run.versions.blobs(self.run.versions.get(self.release))
        return [row for blob in blobs if blob.name.startswith(folder) for row in pq.read_table(blob.path).to_pylist()]

    @property
    def computed(self):
        """The stages that had any work to do."""
        return {result.name for result in self.run.results() if result.shards_computed}


def demo_sections(project):
    """Copy the demo's files into the project, and return its recipe without the tokens and the model."""
    sections = read_settings(write_sample(project.folder), {})
    return {key: value for key, value in sections.items() if key not in ("tokenize", "train")}


def corpusmill(*arguments, **options):
    """Run the real command."""
    command = [sys.executable, "-m", "corpusmill", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def prose(seed, words=80):
    """Made-up English that passes the rules, and that shares no run of words with another seed's."""
    random = Random(seed)
    nouns = "river bridge garden window letter market winter teacher engine island harbour forest kitchen mountain"
    verbs = "follows carries reaches passes watches crosses finds leaves meets warms shelters joins"
    kinds = "old quiet narrow bright heavy distant small green early steep wooden busy"
    pools = {"n": nouns.split(), "v": verbs.split(), "k": kinds.split()}
    shape = "The k n v k n of n and v the k n with k n"
    sentences = (" ".join(random.choice(pools.get(word, [word])) for word in shape.split()) for _ in range(words // 16))
    return ". ".join(sentences) + "."
