"""A block's small matrices, ready to multiply chosen rows of the large ones."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import in_place, inner
from sr.kernels.native import multiply
from sr.kernels.rows import Rows, compress, unpack
from sr.kernels.sparse import add_sparse_product


class Operator(NamedTuple):
    """A matrix in one of two forms. The other is empty."""

    matrix: Array
    nonzeros: Rows


@inner
def dense_operator(matrix: Array) -> Operator:
    nothing = np.empty(0, np.int64)
    return Operator(matrix, Rows(nothing, nothing, np.empty(0)))


@inner
def sparse_operator(nonzeros: Rows) -> Operator:
    return Operator(nonzeros.value[:0].reshape(0, 0), nonzeros)


@in_place
def is_sparse(a: Operator) -> bool:
    return len(a.nonzeros.start) > 0


@in_place
def read_row(a: Operator, i: int, scale: float, out: Array) -> None:
    """out += scale·a[i]. A sparse row must end within `out`."""
    if is_sparse(a):
        unpack(a.nonzeros, i, scale, out)
    else:
        for j in range(len(out)):
            out[j] += scale * a.matrix[i, j]


@inner
def written_out(a: Operator, rows: int, columns: int) -> Array:
    """The first rows of `a`, which have no entry past `columns`, as an array."""
    out = np.zeros((rows, columns))
    for i in range(rows):
        read_row(a, i, 1.0, out[i])
    return out


@in_place
def inner_products(a: Operator, b: Operator, out: Array) -> None:
    """out += a @ b, for two operators of one form."""
    if is_sparse(a):
        start, column, value = a.nonzeros
        for t in range(len(out)):
            for i in range(start[t], start[t + 1]):
                unpack(b.nonzeros, column[i], value[i], out[t])
    else:
        multiply(a.matrix, b.matrix, out, 1.0, 1.0)


@in_place
def _consecutive(rows: Indices) -> bool:
    steps = 0
    for j in range(1, len(rows)):
        steps += rows[j] == rows[j - 1] + 1
    return steps == len(rows) - 1


@inner
def _add_dense_product(a: Array, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    if _consecutive(x_rows) and _consecutive(out_rows):
        x, out = x[x_rows[0] : x_rows[-1] + 1], out[out_rows[0] : out_rows[-1] + 1]
        multiply(a, x, out, 1.0, 1.0)
    else:
        add_sparse_product(compress(a), x, x_rows, out, out_rows)


@in_place
def add_product(a: Operator, x: Array, x_rows: Indices, out: Array, out_rows: Indices) -> None:
    """out[out_rows] += a[:len(out_rows)] @ x[x_rows]."""
    if is_sparse(a):
        add_sparse_product(a.nonzeros, x, x_rows, out, out_rows)
    else:
        _add_dense_product(a.matrix, x, x_rows, out, out_rows)
