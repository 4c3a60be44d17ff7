"""The corpus as a run left it, read from the run's own tables, so that a run that failed can be examined too."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.contract.stage import Output
from corpusmill.contract.tables import CUTS, apply_cuts, read_column, read_table
from corpusmill.errors import InputError
from corpusmill.pipeline.run import Run
from corpusmill.recipe_files import open_versions
from corpusmill.store.blob import Blob
from corpusmill.text.display import command


def last_run(recipe_file: Path, version: str | None = None, *, curating: bool = False) -> Run:
    """The recipe's newest run in which any stage has ended, passed or failed; or the run that made a version.

    `curating` passes over runs that only trained on an earlier release.
    """
    versions = open_versions(recipe_file)
    if version:
        manifest = versions.require(version, "--release")
        if run := Run.open(versions.store, manifest.name.partition("/")[0], manifest.run):
            return run
        raise InputError(f"The store no longer holds the run that made {manifest.name}. Its ledger is still there.")
    for run in Run.history(versions.store, versions.recipe_name):
        if run.results() and not (curating and run.record.options.from_release):
            return run
    raise InputError(f"{versions.recipe_name} has not run yet. Start it with `{command('run', recipe_file)}`.")


class Shards:
    """Shards are numbered from 0, in document order."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._blobs: dict[Output, list[Blob]] = {}
        finished = {result.name for result in run.results() if not result.error}
        if "ingest" not in finished:
            raise InputError(f"The last run of {run.recipe.name} did not get through `ingest`, so it has no documents.")
        for stage, corpus in run.pipeline.corpus_after.items():
            if stage in run.stages and stage not in finished:
                break
            self.corpus = corpus

    def __len__(self) -> int:
        return len(self._tables)

    def blobs(self, output: Output) -> list[Blob]:
        if output not in self._blobs:
            self._blobs[output] = self.run.blobs(output)
        return self._blobs[output]

    def paths(self, output: Output) -> list[Path]:
        """Every shard's file, which a remote store must download first."""
        return [blob.path for blob in self.blobs(output)]

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns of the records, the verdicts and every score."""
        return pa.unify_schemas(self._schemas)

    def read(self, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Some of those columns, for one shard. A record is kept where `stage` is null."""
        wanted = self.schema.names if columns is None else columns
        found: dict[str, pa.ChunkedArray] = {}
        for blob, schema in zip(self._tables[shard], self._schemas, strict=True):
            if here := [name for name in schema.names if name in wanted]:
                with blob.open() as file:
                    found.update(zip(here, pq.ParquetFile(file).read(here, use_threads=False).columns, strict=True))
        return pa.table({name: found[name] for name in wanted})

    def read_all(self, columns: Sequence[str]) -> pa.Table:
        """Narrow columns of the whole corpus, with each record's `shard` and `row`."""
        tables = [self.read(shard, columns) for shard in range(len(self))]
        return pa.concat_tables(
            table.append_column("shard", pa.repeat(shard, len(table))).append_column("row", pa.arange(0, len(table)))
            for shard, table in enumerate(tables)
        )

    def texts(self, shard: int, *, cuts: int = 0) -> pa.Array:
        """The cleaned text, after that many of the cutting stages."""
        texts = read_column(self.blobs(self.corpus.text)[shard].path, "text")
        return apply_cuts(texts, [self.blobs(output)[shard].path for output in self.corpus.cuts[:cuts]])

    def cuts(self, shard: int) -> list[pa.Table]:
        """Each cutting stage's spans."""
        return [read_table(self.blobs(output)[shard].path, CUTS.names) for output in self.corpus.cuts]

    @cached_property
    def _tables(self) -> list[tuple[Blob, ...]]:
        outputs = (self.corpus.records, self.corpus.verdicts, *self.corpus.scores)
        return list(zip(*map(self.blobs, outputs), strict=True))

    @cached_property
    def _schemas(self) -> list[pa.Schema]:
        return [pq.read_schema(blob.path) for blob in self._tables[0]]
