"""The one way that kernels are compiled."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and cache on disk (in the user's cache folder where the install is read-only)."""
    return _compiled(function, nogil=True)


def inline(function: F) -> F:
    """A helper for inner loops. It may not make or return arrays: counting references would triple a loop's time."""
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled(function: F, **options: bool) -> F:
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # Where no folder can be written, each process compiles for itself.
        cache = FunctionCache(function)
        cache._cache_file = _CacheFiles(dispatcher, cache.cache_path)
        dispatcher._cache = cache
    return cast(F, dispatcher)


class _CacheFiles:
    """A file for each signature, named after all that went into its machine code.

    Numba's own index looks at the kernel's file alone, so it misses a changed helper or constant in another file,
    and workers that compile at the same time can overwrite each other's entries in it.
    """

    def __init__(self, dispatcher: Any, folder: str) -> None:
        self._dispatcher, self._folder = dispatcher, folder

    def load(self, key: object) -> object:
        return self._file(key).load(key)

    def save(self, key: object, data: object) -> None:
        self._file(key).save(key, data)

    def _file(self, key: object) -> Any:
        parts = [key, numba.__version__, np.__version__, *_ingredients(self._dispatcher, set())]
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        return IndexDataCacheFile(self._folder, f"{self._dispatcher.__name__}-{digest}", digest)


def _ingredients(value: Any, seen: set[object]) -> Iterator[object]:
    """A compiled function's code and options, and those of every helper and constant that it reaches."""
    if isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, int | float | str | bytes | frozenset | np.generic):
        yield value
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", None)
    elif is_jitted(value) and value not in seen:
        seen.add(value)
        function = value.py_func
        yield function.__module__, function.__qualname__, sorted(value.targetoptions.items())
        closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
        yield from _ingredients((function.__code__, function.__defaults__, closure), seen)
        names = list(_names(function.__code__))
        for used in map(function.__globals__.get, names):
            members = tuple(map(vars(used).get, names)) if inspect.ismodule(used) and used is not np else used
            yield from _ingredients(members, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
