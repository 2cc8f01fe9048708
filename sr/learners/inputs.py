"""Users' feature matrices, checked once and put in the form that kernels read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr.arrays import Array, Flags, Matrix
from sr.kernels.block import Stream
from sr.kernels.rows import DISORDERED, NOT_FINITE, OUTSIDE, Rows, compress, fault
from sr.kernels.sparse import add_whole_product
from sr.kernels.vectors import aligned_zeros

_FAULTS = {
    DISORDERED: "has row pointers that do not fit its entries",
    OUTSIDE: "has a column index outside its shape",
    NOT_FINITE: "holds NaN or infinity",
}


def as_matrix(name: str, phi: Matrix, n_features: int) -> Matrix:
    """`phi` as CSR or a float array with `n_features` columns. A vector is one row."""
    if sparse.issparse(phi):
        phi = (phi.reshape(1, -1) if phi.ndim == 1 else phi).tocsr()
    else:
        phi = np.array(phi, np.float64, copy=None, ndmin=2)
    if phi.shape[1:] != (n_features,):
        raise ValueError(f"{name} has shape {phi.shape}; expected (steps, {n_features})")
    return phi


def as_rows(name: str, phi: Matrix) -> Rows:
    """A copy of a matrix from `as_matrix`, safe for kernels, which do not check bounds."""
    if isinstance(phi, np.ndarray):
        rows = compress(phi if phi.flags.carray else phi.copy())  # one type, so one compilation
    else:
        start = phi.indptr.astype(np.int64)
        size = start[-1]
        rows = Rows(start, phi.indices[:size].astype(np.int64), phi.data[:size].astype(np.float64))
    if found := fault(*rows, phi.shape[1]):
        raise ValueError(f"{name} {_FAULTS[found]}")
    return rows


def _as_flags(name: str, flags: ArrayLike | None, steps: int) -> Flags:
    if flags is None:
        return np.zeros(steps, dtype=bool)
    flags = np.array(flags, bool, copy=None, ndmin=1)
    if flags.shape != (steps,):
        raise ValueError(f"{name} has shape {flags.shape}; expected ({steps},), one a step")
    return flags


def as_transitions(
    learner: Any,
    phi: Matrix,
    phi_next: Matrix,
    terminated: ArrayLike | None,
    truncated: ArrayLike | None,
) -> tuple[Matrix, Matrix, Array, Array]:
    """φ, φ′, and each step's discount and trace decay under the learner's γ and λ."""
    phi = as_matrix("phi", phi, learner.n_features)
    phi_next = as_matrix("phi_next", phi_next, learner.n_features)
    steps = phi.shape[0]
    if phi_next.shape[0] != steps:
        raise ValueError(f"phi has {steps} rows but phi_next has {phi_next.shape[0]}")
    discount = np.empty(steps)
    discount.fill(learner.gamma)
    discount[_as_flags("terminated", terminated, steps)] = 0.0
    decay = learner.lambda_ * discount
    decay[_as_flags("truncated", truncated, steps)] = 0.0
    return phi, phi_next, discount, decay


def as_stream(phi: Matrix, phi_next: Matrix, discount: Array, decay: Array) -> Stream:
    return Stream(as_rows("phi", phi), as_rows("phi_next", phi_next), discount, decay)


class Multiplier:
    """`Multiplier(phi) @ matrix`. For CSR input this is several times faster than SciPy."""

    def __init__(self, phi: Matrix) -> None:
        self._shape = phi.shape
        self._phi = phi if isinstance(phi, np.ndarray) else as_rows("phi", phi)

    def __matmul__(self, matrix: Array) -> Array:
        states, features = self._shape
        if len(matrix) != features:
            raise ValueError(f"a factor has {len(matrix)} rows; expected {features}")
        if isinstance(self._phi, np.ndarray):
            return np.asarray(self._phi @ matrix)
        matrix = np.ascontiguousarray(matrix, np.float64).view()
        matrix.flags.writeable = False  # as factors are, so that numba compiles for one type
        out: Array = aligned_zeros(states, matrix.shape[1])
        add_whole_product(self._phi, matrix, out)
        return out


def join(streams: Sequence[Stream]) -> Stream:
    if len(streams) == 1:
        return streams[0]
    phi, phi_next, discount, decay = zip(*streams, strict=True)
    return Stream(_stack(phi), _stack(phi_next), np.concatenate(discount), np.concatenate(decay))


def _stack(parts: Sequence[Rows]) -> Rows:
    starts, columns, values = zip(*parts, strict=True)
    lengths = np.concatenate([starts[0][:1], *(start[1:] - start[:-1] for start in starts)])
    return Rows(lengths.cumsum(), np.concatenate(columns), np.concatenate(values))


def tail(stream: Stream, first: int) -> Stream:
    """A copy of the steps from `first` on."""

    def cut(rows: Rows) -> Rows:
        at = rows.start[first]
        return Rows(rows.start[first:] - at, rows.column[at:].copy(), rows.value[at:].copy())

    phi, phi_next, discount, decay = stream
    return Stream(cut(phi), cut(phi_next), discount[first:].copy(), decay[first:].copy())
