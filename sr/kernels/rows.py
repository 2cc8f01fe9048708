"""Feature vectors in compressed sparse rows, the one form in which kernels read them."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import in_place, inner, kernel

DISORDERED, OUTSIDE, NOT_FINITE = range(1, 4)


class Rows(NamedTuple):
    """Row t has `value[start[t]:start[t + 1]]` in the columns `column[start[t]:start[t + 1]]`."""

    start: Indices
    column: Indices
    value: Array


@kernel
def compress(dense: Array) -> Rows:
    count = 0
    for t in range(dense.shape[0]):
        for j in range(dense.shape[1]):
            count += dense[t, j] != 0.0
    start = np.zeros(len(dense) + 1, np.int64)
    column, value = np.empty(count + 1, np.int64), np.empty(count + 1)
    count = 0
    for t in range(dense.shape[0]):
        for j in range(dense.shape[1]):  # no branch: a zero is written, then written over
            column[np.uint64(count)], value[np.uint64(count)] = j, dense[t, j]
            count += dense[t, j] != 0.0
        start[t + 1] = count
    return Rows(start, column[:count], value[:count])


@in_place
def unpack(rows: Rows, t: int, scale: float, out: Array) -> None:
    """out += scale·rows[t]."""
    # Unsigned indices spare numba its test for negative ones.
    for i in range(np.uint64(rows.start[t]), np.uint64(rows.start[t + 1])):
        out[np.uint64(rows.column[i])] += scale * rows.value[i]


@inner
def transpose(rows: Rows, columns: int) -> Rows:
    """By a counting sort, which leaves each new row in order."""
    size = len(rows.value)
    start, column, value = np.zeros(columns + 2, np.int64), np.empty(size, np.int64), np.empty(size)
    for j in rows.column:
        start[np.uint64(j + 2)] += 1
    for j in range(columns):
        start[j + 2] += start[j + 1]
    for t in range(len(rows.start) - 1):
        for i in range(np.uint64(rows.start[t]), np.uint64(rows.start[t + 1])):
            j = np.uint64(rows.column[i] + 1)
            place = np.uint64(start[j])
            column[place], value[place] = t, rows.value[i]
            start[j] += 1
    return Rows(start[:-1], column, value)


@kernel
def fault(start: Indices, column: Indices, value: Array, columns: int) -> int:
    """Why kernels, which check no bounds, cannot read these rows, or 0 if they can."""
    disordered = start[0] != 0 or start[-1] != len(column) or len(value) != len(column)
    outside = not_finite = False
    for t in range(len(start) - 1):
        disordered |= start[t] > start[t + 1]
    for i in range(len(column)):
        outside |= not 0 <= column[i] < columns
    for i in range(len(value)):
        not_finite |= not abs(value[i]) < np.inf
    return DISORDERED if disordered else OUTSIDE if outside else NOT_FINITE if not_finite else 0
