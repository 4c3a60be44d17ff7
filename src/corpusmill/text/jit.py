"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and cache on disk (in the user's cache folder where the install is read-only)."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A helper that is compiled into each kernel that calls it, which spares reference counting on its arrays."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
