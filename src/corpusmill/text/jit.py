"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and cache on disk (in the user's cache folder where the install is read-only)."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A helper for inner loops. It may not make or return arrays: counting references would triple a loop's time."""
    return cast(F, numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function))
