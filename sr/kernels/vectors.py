"""Small dense operations as plain loops, which compile far faster than array expressions."""

import numpy as np

from sr.arrays import Array
from sr.kernels.compiler import inner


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
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]
    return out


@inner
def project_out(x: Array, basis: Array) -> None:
    """Remove from x its components along the orthonormal rows of `basis`."""
    for i in range(len(basis)):
        along = dot(x, basis[i])
        for j in range(len(x)):
            x[j] -= along * basis[i, j]
