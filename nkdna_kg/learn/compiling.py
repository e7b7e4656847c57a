"""Compiling tight loops with numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.cpython.unsafe import numbers

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.notes import note

Function = TypeVar("Function", bound=Callable[..., Any])

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)


# Nothing compiled here allocates, and without reference counts it compiles and runs faster.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """That of `cache=True`, but a full disk only means compiling again next time."""

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiled(function: Function, **options: Any) -> Function:
    """A function that Python calls. Its machine code is kept on disk.

    numba renews that when the function's own file changes, but not when a callee's does.
    """
    # As plain Python these loops would take hours, and some do not run at all.
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise InputError("this needs numba's compiler; unset NUMBA_DISABLE_JIT")
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    # Where it finds no folder to write to, as in a read-only container, numba raises.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """A function that only compiled code calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def vectorised(function: Function) -> Function:
    """As `compiled`, but it may take its sums in any order."""
    return compiled(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """An inner function that calls others, which numba would optimise again at each level."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


@contextmanager
def announcing(what: str) -> Iterator[None]:
    """Tell the user if a call inside has to compile, and not load the kept machine code."""
    with event.install_listener("numba:compile", _Announcer(what)):
        yield


class _Announcer(event.Listener):
    def __init__(self, what: str) -> None:
        self._message: str | None = f"Compiling {what}, which takes some seconds, once."

    def on_start(self, event: object) -> None:
        if self._message:
            note(self._message)
        self._message = None

    def on_end(self, event: object) -> None:
        pass
