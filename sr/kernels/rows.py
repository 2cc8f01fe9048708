"""Feature vectors in compressed sparse rows, the one form in which kernels read them."""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import kernel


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
