"""Finding the document that crashes a native library, by trying the job again on less and less of its text."""

import faulthandler
import tempfile
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from corpusmill.errors import InputError, PassingFault
from corpusmill.pipeline.process import Died, WorkerProcess
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.task import Task
from corpusmill.store.blob import Blob
from corpusmill.text.display import visible

_TEXT_INPUTS = ("text", "documents")
_HARMLESS = "The river follows the road."


class Crash(Exception):
    def __init__(self, task: Task, cause: str) -> None:
        super().__init__(f"{task}: a native library crashed ({cause})")
        self.task = task


def diagnose(crash: Crash, run: Run, new_process: Callable[[], WorkerProcess]) -> Exception:
    """The error to raise in its place."""

    def crashes(call: Callable[[], object]) -> bool:
        process = new_process()
        try:
            process.start(call)
            while not process.receive():
                pass
        except Died as death:
            return not death.was_killed
        finally:
            process.stop()
        return False

    task, culprit = crash.task, None
    task.check_inputs()
    if task.step.trace:
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as trail:
            if crashes(partial(_follow_trace, task, Path(trail.name))):
                culprit = trail.read().rstrip("\0")
    elif name := next((name for name in _TEXT_INPUTS if name in task.step.per_shard), None):
        from corpusmill.contract.tables import row_count

        rows = row_count(task.job.path(name))
        needed = bisect_left(range(rows + 1), True, key=lambda count: crashes(partial(_try_first, count, task, name)))
        if 0 < needed <= rows:
            culprit = _describe(task.job.inputs[name][0], needed - 1, run)
    if not culprit:
        return PassingFault(f"{crash}, and no one document is the cause.")
    return InputError(f"{crash} on {visible(culprit)}. Remove or change that record, and run again.")


def _follow_trace(task: Task, trail: Path) -> None:
    faulthandler.disable()
    with suppress(Exception), trail.open("wb", buffering=0) as file:
        for place in resolve_name(task.step.trace or "")(task.job):
            file.seek(0)
            file.write(place.encode().ljust(1024, b"\0"))


def _try_first(count: int, task: Task, name: str) -> None:
    """The job with a harmless text for each later one. If that crashes too, no document is to blame."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from corpusmill.contract.tables import apply_cuts, read_table, write_table

    faulthandler.disable()
    with suppress(Exception), tempfile.TemporaryDirectory() as private:
        table, fewer, out = read_table(task.job.path(name)), Path(private, "text.parquet"), Path(private, "out")
        texts = apply_cuts(table["text"].combine_chunks(), task.job.paths("cuts"))
        stays = pc.or_(pc.less(pa.arange(0, len(texts)), count), pc.equal(pc.binary_length(texts), 0))
        texts = pc.if_else(stays, texts, pa.scalar(_HARMLESS, texts.type))
        write_table(fewer, table.set_column(table.column_names.index("text"), "text", texts))
        out.mkdir()
        inputs = {**task.job.inputs, name: [Blob.of(fewer)], "cuts": []}
        resolve_name(task.step.work)(replace(task.job, inputs=inputs), out)


def _describe(text: Blob, row: int, run: Run) -> str:
    from corpusmill.contract.tables import read_table

    table = read_table(text.path)
    if "uid" not in table.column_names:
        for corpus in run.pipeline.corpus_after.values():
            if text in (shards := run.blobs(corpus.text)):
                table = read_table(run.blobs(corpus.records)[shards.index(text)].path)
                break
    (found,) = table.slice(row, 1).to_pylist()
    if "uid" not in found:
        return f"the example that starts with {found['text'][:60]!r}"
    place = f" at {found['file']}:{found['record']}" if "file" in found else ""
    return f"the document {found['id'] or found['uid']}{place} in source {found['source']}"
