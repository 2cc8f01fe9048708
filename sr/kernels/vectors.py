"""Small dense operations as plain loops, which compile far faster than array expressions."""

from typing import Any

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import inner

ZERO: Any = np.int64(0)  # a plain 0 has a type of its own, and compiles a second copy of a kernel


@inner
def dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@inner
def add_row(target: Array, i: int, scale: float, source: Array, j: int) -> None:
    """target[i] += scale·source[j], over the source's width."""
    for column in range(source.shape[1]):
        target[i, column] += scale * source[j, column]


@inner
def sparse_multiply(a: Array, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a @ x[x_rows], skipping a's zeros."""
    weights, picks = np.empty(a.shape[1]), np.empty(a.shape[1], np.uint64)
    for i in range(len(a)):
        count = np.uint64(0)
        for j in range(a.shape[1]):  # no branch: the zeros are unpredictable
            weights[count], picks[count] = a[i, j], x_rows[j]
            count += np.uint64(a[i, j] != 0.0)
        row, fours = out_rows[i], np.int64(count) // 4 * 4
        for j in range(0, fours, 4):  # four at a time, to read and write `out` less
            w0, w1, w2, w3 = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            p0, p1, p2, p3 = picks[j], picks[j + 1], picks[j + 2], picks[j + 3]
            for c in range(x.shape[1]):
                out[row, c] += w0 * x[p0, c] + w1 * x[p1, c] + w2 * x[p2, c] + w3 * x[p3, c]
        for j in range(fours, np.int64(count)):
            weight, pick = weights[j], picks[j]
            for c in range(x.shape[1]):
                out[row, c] += weight * x[pick, c]


@inner
def scale_row(target: Array, i: int, scale: float) -> None:
    for column in range(target.shape[1]):
        target[i, column] *= scale


@inner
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


@inner
def project_out(x: Array, basis: Array) -> None:
    """Remove from x its components along the orthonormal rows of `basis`."""
    for i in range(len(basis)):
        along = dot(x, basis[i])
        for j in range(len(x)):
            x[j] -= along * basis[i, j]
