"""BLAS, LAPACK and the clock, callable from kernels in a way that numba can cache."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import get_cython_function_address

from sr.arrays import Array
from sr.kernels.compiler import in_place, inner
from sr.kernels.internals import get_or_insert_function, procedure, stack_slot


def _fortran(library: str, name: str) -> Callable[..., None]:
    """SciPy's routine `name`. Every argument goes by reference, and a letter as its `ord`."""
    symbol, address = f"sr_{name}", ir.IntType(8).as_pointer()
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def emit(code: Any, values: list[Any]) -> None:
        pointers = []
        for value in values:
            if isinstance(value.type, ir.IntType):
                value = code.trunc(value, ir.IntType(32))
            pointer = value if value.type.is_pointer else stack_slot(code, value)
            pointers.append(code.bitcast(pointer, address))
        shape = ir.FunctionType(ir.VoidType(), [address] * len(pointers))
        code.call(get_or_insert_function(code.module, shape, symbol), pointers)

    return procedure(emit)


def _clock() -> Any:
    """C11's `timespec_get`, the one clock that Linux, macOS and Windows all have."""
    if sys.platform == "win32":
        function = ctypes.CDLL("ucrtbase")._timespec64_get
    else:
        function = ctypes.CDLL(None).timespec_get
    binding.add_symbol("sr_clock", ctypes.cast(function, ctypes.c_void_p).value)
    return types.ExternalFunction("sr_clock", types.intc(types.voidptr, types.intc))


_dgemm = _fortran("blas", "dgemm")
_dsytrd = _fortran("lapack", "dsytrd")
_dstedc = _fortran("lapack", "dstedc")
_dormtr = _fortran("lapack", "dormtr")
_dsyevx = _fortran("lapack", "dsyevx")
_timespec_get, _TIME_UTC = _clock(), 1
_I, _L, _N, _T, _V = map(ord, "ILNTV")


@inner
def nanoseconds() -> int:
    now = np.zeros(2, np.int64)  # Windows fills only half of the second entry
    _timespec_get(now.ctypes, _TIME_UTC)
    return now[0] * 1_000_000_000 + now[1]  # type: ignore[no-any-return]


@in_place
def _layout(a: Array) -> tuple[int, int]:
    """Whether BLAS must transpose `a` to see aᵀ, and its leading dimension."""
    if a.strides[1] == 8 and a.strides[0] >= 8 * a.shape[1]:
        return _N, max(a.strides[0] // 8, 1)
    return _T, max(a.strides[1] // 8, a.shape[0], 1)


@in_place
def multiply(a: Array, b: Array, out: Array, scale: float, keep: float) -> None:
    """out ← scale·ab + keep·out, on slices and transposes without copying."""
    (turn_a, step_a), (turn_b, step_b) = _layout(a), _layout(b)
    (rows, columns), step = out.shape, max(out.strides[0] // 8, out.shape[1], 1)
    _dgemm(turn_b, turn_a, columns, rows, len(b), scale, b, step_b, a, step_a, keep, out, step)


@inner
def product(a: Array, b: Array) -> Array:
    out = np.empty((a.shape[0], b.shape[1]))
    multiply(a, b, out, 1.0, 0.0)
    return out


@inner
def top_eigenvectors(gram: Array, count: int) -> tuple[Array, Array]:
    """All eigenvalues, rising, and the last `count` eigenvectors as rows. Overwrites `gram`.

    These are the three stages of LAPACK's syevd, less the back-transform of unwanted vectors.
    The eigenvalues are NaN if LAPACK reports a failure.
    """
    n = len(gram)
    space, indices = np.empty((2 * n + 128, n)), np.zeros(5 * n + 6, np.int32)
    values, off, tau, vectors, work = space[0], space[1], space[2], space[3 : n + 3], space[n + 3 :]
    info, indices = indices[:3], indices[3:]
    _dsytrd(_L, n, gram, n, values, off, tau, work, work.size, info)
    _dstedc(_I, n, values, off, vectors, n, work, work.size, indices, len(indices), info[1:])
    top = vectors[n - count :]
    _dormtr(_L, _L, _N, n, count, gram, n, tau, top, n, work, work.size, info[2:])
    if info[0] or info[1] or info[2]:
        values.fill(np.nan)
    return values, top


@inner
def lowest_eigenvector(gram: Array) -> tuple[float, Array]:
    """The smallest eigenvalue and its vector, which is NaN if LAPACK fails. Overwrites `gram`."""
    n = len(gram)
    values, vector = np.empty(n), np.empty(n)
    work, indices = np.empty(8 * n), np.empty(6 * n, np.int32)
    found, info = np.zeros(1, np.int32), np.zeros(1, np.int32)
    _dsyevx(
        _V, _I, _L, n, gram, n, 0.0, 0.0, 1, 1, 0.0, found, values, vector, n,
        work, len(work), indices[n:], indices, info,
    )  # fmt: skip
    if info[0] or not found[0]:
        vector.fill(np.nan)
    return values[0], vector
