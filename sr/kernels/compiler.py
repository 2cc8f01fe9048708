"""Compilation with a disk cache that is keyed on the kernels' source text.

numba's own cache is keyed on a file's path, so every Ray job would compile again, and it
watches only the defining file, so an edit to a helper would leave its callers stale.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import UserProvidedCacheLocator

from sr.kernels.location import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE = cache_folder()
_LOCK = FileLock(CACHE / "compiling.lock")

# Sums may be reordered and fused, but NaN and infinity must keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class SourceLocator(UserProvidedCacheLocator):
    """Tells numba to keep compiled code in `CACHE`."""

    def get_cache_path(self) -> str:
        return str(CACHE)

    def get_source_stamp(self) -> str:
        return CACHE.name

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "SourceLocator":
        return cls(py_func, py_file)


def inner(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def spliced(function: Function) -> Function:
    """An `inner` that is compiled as part of its caller.

    LLVM optimises a callee again at each level above it, so this saves time near the top.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, once a machine."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    config: Any = numba.config
    usual = config.CACHE_LOCATOR_CLASSES
    config.CACHE_LOCATOR_CLASSES = f"{__name__}.SourceLocator"
    with suppress(OSError):  # with a read-only home, each process compiles for itself
        CACHE.mkdir(parents=True, exist_ok=True)
        compiled.enable_caching()
        compiled.compile = _LOCK(compiled.compile)  # one worker compiles while the others wait
    config.CACHE_LOCATOR_CLASSES = usual
    return cast(Function, compiled)
