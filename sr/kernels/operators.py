"""A block's small matrices, ready to multiply chosen rows of the large ones."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import inner
from sr.kernels.native import multiply
from sr.kernels.rows import Rows, compress
from sr.kernels.sparse import add_sparse_product


class Operator(NamedTuple):
    matrix: Array
    nonzeros: Rows  # no rows, unless the matrix is sparse


@inner
def operator(matrix: Array, sparse: bool) -> Operator:
    return Operator(matrix, compress(matrix[: len(matrix) if sparse else 0]))


@inner
def _consecutive(rows: Indices) -> bool:
    steps = 0
    for j in range(1, len(rows)):
        steps += rows[j] == rows[j - 1] + 1
    return steps == len(rows) - 1


@inner
def add_product(a: Operator, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a @ x[x_rows]."""
    if len(a.nonzeros.start) > 1:
        add_sparse_product(a.nonzeros, x, x_rows, out, out_rows)
    elif _consecutive(x_rows) and _consecutive(out_rows):
        x, out = x[x_rows[0] : x_rows[-1] + 1], out[out_rows[0] : out_rows[-1] + 1]
        multiply(a.matrix, x, out, 1.0, 1.0)
    else:
        add_sparse_product(compress(a.matrix), x, x_rows, out, out_rows)


@inner
def gather(a: Operator, matrix: Array, rows: Indices) -> Array:
    """a @ matrix[rows]."""
    out = np.zeros((len(a.matrix), matrix.shape[1]))
    add_product(a, matrix, rows, out, np.arange(len(out)))
    return out


@inner
def scatter(a: Operator, x: Array, matrix: Array, rows: Indices) -> None:
    """matrix[rows] += a @ x."""
    add_product(a, x, np.arange(len(x)), matrix, rows)
