"""Calling the user's function on a shard."""

import math
import runpy
import traceback
from collections.abc import Callable
from functools import cache, partial
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import in_languages, read_table, read_text, scatter, write_table
from corpusmill.errors import InputError
from corpusmill.filters.custom.stage import Calling
from corpusmill.store.blob import Blob

_BATCH = 256


def score(job: Job[Calling], out: Path) -> dict[str, int]:
    calling, texts = job.settings, read_text(job)
    wanted = in_languages(job, texts, calling.languages)
    try:
        function = _load(calling.function, job.inputs["code"][0])
    except Exception as error:
        raise InputError(f"custom.{calling.name}.function: cannot load it: {_described(error)}") from error
    files = {name.removeprefix("files."): job.path(name) for name in job.inputs if name.startswith("files.")}
    call = partial(function, **calling.arguments, **files)
    rows, size = np.flatnonzero(wanted).tolist(), _BATCH if calling.batch else 1
    chosen, scores = texts.filter(wanted).to_pylist(), []
    for start in range(0, len(rows), size):
        given = chosen[start : start + size]
        try:
            scores += _numbers(list(call(given)) if calling.batch else [call(given[0])], len(given))
        except Exception as error:
            record = read_table(job.path("records"), ["file", "record"]).slice(rows[start], 1).to_pylist()[0]
            place = f"{'the batch from ' * calling.batch}{record['file']}:{record['record']}"
            raise InputError(f"custom.{calling.name} failed on {place}: {_described(error)}") from error
    write_table(out / "scores.parquet", {f"custom_{calling.name}": scatter(np.array(scores, np.float64), wanted)})
    return all_passed_on(len(rows))


@cache
def _load(function: str, code: Blob) -> Callable[..., Any]:
    module, _, name = function.rpartition(":")
    if not module.endswith(".py"):
        return resolve_name(function)  # type: ignore[no-any-return]
    if name not in (defined := runpy.run_path(str(code.path))):
        raise NameError(f"{module} defines no {name}")
    return defined[name]  # type: ignore[no-any-return]


def _numbers(values: list[Any], count: int) -> list[Any]:
    if len(values) != count:
        raise ValueError(f"it returned {len(values)} numbers for {count} texts")
    for value in values:
        if not isinstance(value, float | Real | np.bool_) or not math.isfinite(value):
            raise ValueError(f"it must return a finite number, not {repr(value)[:60]}")
    return values


def _described(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    theirs = frame.filename != __file__ and not frame.filename.startswith("<")
    where = f" ({Path(frame.filename).name}, line {frame.lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
