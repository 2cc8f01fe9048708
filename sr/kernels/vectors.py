"""Small dense operations as plain loops, which compile far faster than array expressions."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from sr.arrays import Array
from sr.kernels.compiler import in_place, inner

ZERO: Any = np.int64(0)  # a plain 0 has a type of its own, and compiles a second copy of a kernel


@register_jitable
def aligned_zeros(rows: int, columns: int) -> Array:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    flat = np.zeros(rows * columns + 8)
    skip = 8 - np.int64(flat.ctypes.data) // 8 % 8
    return flat[skip : skip + rows * columns].reshape(rows, columns)


@in_place
def dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@in_place
def add_row(target: Array, i: int, scale: float, source: Array, j: int) -> None:
    """target[i] += scale·source[j], over the source's width."""
    for column in range(source.shape[1]):
        target[i, column] += scale * source[j, column]


@in_place
def clear(target: Array) -> None:
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = 0.0


@in_place
def scale_row(target: Array, i: int, scale: float) -> None:
    for column in range(target.shape[1]):
        target[i, column] *= scale


@in_place
def paste(target: Array, source: Array) -> None:
    """Copy `source` over the top left corner of `target`."""
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@inner
def transposed(a: Array) -> Array:
    out = np.empty((a.shape[1], a.shape[0]))
    for first in range(0, len(a), 8):  # a cache line of `out` at a time
        strip = a[first : first + 8]
        for j in range(a.shape[1]):
            for i in range(len(strip)):
                out[j, np.uint64(first + i)] = strip[i, j]
    return out


@in_place
def project_out(x: Array, basis: Array) -> None:
    """Remove from x its components along the orthonormal rows of `basis`."""
    for i in range(len(basis)):
        along = dot(x, basis[i])
        for j in range(len(x)):
            x[j] -= along * basis[i, j]
