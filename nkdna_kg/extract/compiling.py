"""Compiling tight loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.cpython.unsafe import numbers

Function = TypeVar("Function", bound=Callable[..., Any])

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)


def compiled(function: Function) -> Function:
    """For functions that allocate nothing: without reference counts they compile and run faster."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))
