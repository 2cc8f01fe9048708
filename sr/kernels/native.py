"""BLAS, LAPACK and the clock, callable from kernels in a way that numba can cache."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from sr.arrays import Array
from sr.kernels.compiler import inner


def _fortran(library: str, name: str) -> Callable[..., None]:
    """SciPy's routine `name`. Every argument goes by reference, and a letter as its `ord`."""
    symbol = f"sr_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def emit(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        pointers = []
        values = cgutils.unpack_tuple(builder, packed[0])
        for kind, value in zip(signature.args[0], values, strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                scalar = types.int32 if isinstance(kind, types.Integer) else types.float64
                value = context.cast(builder, value, kind, scalar)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, shape, symbol), pointers)

    def routine(_context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), emit

    compiled: Callable[..., None] = intrinsic(routine)
    return compiled


_dgemm = _fortran("blas", "dgemm")
_dsytrd = _fortran("lapack", "dsytrd")
_dstedc = _fortran("lapack", "dstedc")
_dormtr = _fortran("lapack", "dormtr")
_dsyevx = _fortran("lapack", "dsyevx")
_clock_gettime: Any = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.voidptr))
_MONOTONIC = time.CLOCK_MONOTONIC
_A, _I, _L, _N, _T, _V = map(ord, "AILNTV")


@inner
def nanoseconds() -> int:
    now = np.empty(2, np.int64)
    _clock_gettime(_MONOTONIC, now.ctypes)
    return now[0] * 1_000_000_000 + now[1]  # type: ignore[no-any-return]


@inner
def _layout(a: Array) -> tuple[int, int]:
    """Whether BLAS must transpose `a` to see aᵀ, and its leading dimension."""
    if a.strides[1] == 8 and a.strides[0] >= 8 * a.shape[1]:
        return _N, max(a.strides[0] // 8, 1)
    return _T, max(a.strides[1] // 8, a.shape[0], 1)


@inner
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
    """
    n = len(gram)
    values, off, tau, vectors = np.empty(n), np.empty(n), np.empty(n), np.empty((n, n))
    work, indices = np.empty(n * n + 64 * n + 4200), np.empty(5 * n + 3, np.int32)
    _dsytrd(_L, n, gram, n, values, off, tau, work, len(work), 0)
    _dstedc(_I, n, values, off, vectors, n, work, len(work), indices, len(indices), 0)
    top = vectors[n - count :]
    _dormtr(_L, _L, _N, n, count, gram, n, tau, top, n, work, len(work), 0)
    return values, top


@inner
def lowest_eigenvector(gram: Array) -> tuple[float, Array]:
    """The smallest eigenvalue and its vector. Overwrites `gram`."""
    n = len(gram)
    values, vector = np.empty(n), np.empty(n)
    work, indices = np.empty(8 * n), np.empty(6 * n, np.int32)
    _dsyevx(
        _V, _I, _L, n, gram, n, 0.0, 0.0, 1, 1, 0.0, 0, values, vector, n,
        work, len(work), indices[n:], indices, 0,
    )  # fmt: skip
    return values[0], vector
