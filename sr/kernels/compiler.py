"""Compilation with a disk cache that is keyed on the kernels' source text.

numba's own cache is keyed on a file's path, so every Ray job would compile again, and it
watches only the defining file, so an edit to a helper would leave its callers stale.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

import numba
from filelock import FileLock

from sr.kernels.internals import COUNTED, NO_C_WRAPPER, NO_PYTHON_WRAPPER, UNCOUNTED, cache_in
from sr.kernels.location import cache_folder

CACHE = cache_folder()
_LOCK = FileLock(CACHE / "compiling.lock")

# Sums may be reordered and fused, but NaN and infinity must keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_OPTIONS |= NO_C_WRAPPER | COUNTED


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_OPTIONS | NO_PYTHON_WRAPPER)(function))


def in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inner` that neither makes nor returns an array, and so counts no references."""
    return cast(Function, numba.njit(**_OPTIONS | NO_PYTHON_WRAPPER | UNCOUNTED)(function))


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inner` that is compiled as part of its caller.

    LLVM optimises a callee again at each level above it, so this saves time near the top.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, once a machine."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    cache_in(CACHE, compiled, _turn)
    return cast(Function, compiled)


@contextmanager
def _turn() -> Iterator[None]:
    """One process compiles while the others wait. A read-only cache needs no turns."""
    with ExitStack() as held:
        with suppress(OSError):
            CACHE.mkdir(parents=True, exist_ok=True)
            held.enter_context(_LOCK)
        yield
