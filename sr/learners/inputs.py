"""Users' feature matrices, checked once and put in the form that kernels read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr.arrays import Array, Flags, Matrix
from sr.kernels.block import Stream
from sr.kernels.rows import Rows, compress
from sr.kernels.sparse import sparse_product


def as_matrix(name: str, phi: Matrix, n_features: int) -> Matrix:
    """`phi` as CSR or a float array with `n_features` columns. A vector is one row."""
    if sparse.issparse(phi):
        phi = (phi.reshape(1, -1) if phi.ndim == 1 else phi).tocsr()
    else:
        phi = np.atleast_2d(np.asarray(phi, dtype=np.float64))
    if phi.shape[1:] != (n_features,):
        raise ValueError(f"{name} has shape {phi.shape}; expected (steps, {n_features})")
    return phi


def as_rows(name: str, phi: Matrix) -> Rows:
    """A copy of a matrix from `as_matrix`, safe for kernels, which do not check bounds."""
    if isinstance(phi, np.ndarray):
        rows = compress(np.require(phi, requirements=["C", "W"]))
    else:
        rows = Rows(
            phi.indptr.astype(np.int64), phi.indices.astype(np.int64), phi.data.astype(np.float64)
        )
        if (rows.column.view(np.uint64) >= phi.shape[1]).any():
            raise ValueError(f"{name} has a column index outside its shape")
    if not np.isfinite(rows.value).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return rows


def _as_flags(name: str, flags: ArrayLike | None, steps: int) -> Flags:
    if flags is None:
        return np.zeros(steps, dtype=bool)
    flags = np.atleast_1d(np.asarray(flags, dtype=bool))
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
    discount = learner.gamma * ~_as_flags("terminated", terminated, steps)
    decay = learner.lambda_ * discount * ~_as_flags("truncated", truncated, steps)
    return phi, phi_next, discount, decay


def as_stream(phi: Matrix, phi_next: Matrix, discount: Array, decay: Array) -> Stream:
    return Stream(as_rows("phi", phi), as_rows("phi_next", phi_next), discount, decay)


class Multiplier:
    """`Multiplier(phi) @ matrix`. For CSR input this is several times faster than SciPy."""

    def __init__(self, phi: Matrix) -> None:
        self._shape = phi.shape
        self._phi = phi if isinstance(phi, np.ndarray) else as_rows("phi", phi)

    def __matmul__(self, matrix: Array) -> Array:
        features = self._shape[1]
        if len(matrix) != features:
            raise ValueError(f"a factor has {len(matrix)} rows; expected {features}")
        if isinstance(self._phi, np.ndarray):
            return np.asarray(self._phi @ matrix)
        matrix = np.ascontiguousarray(matrix, np.float64).view()
        matrix.flags.writeable = False  # as factors are, so that numba compiles for one type
        return sparse_product(self._phi, matrix)


def join(streams: Sequence[Stream]) -> Stream:
    if len(streams) == 1:
        return streams[0]
    phi, phi_next, discount, decay = zip(*streams, strict=True)
    return Stream(_stack(phi), _stack(phi_next), np.concatenate(discount), np.concatenate(decay))


def _stack(parts: Sequence[Rows]) -> Rows:
    starts, size = [parts[0].start[:1]], 0
    for part in parts:
        starts.append(part.start[1:] + size)
        size += part.start[-1]
    columns = [part.column[: part.start[-1]] for part in parts]
    values = [part.value[: part.start[-1]] for part in parts]
    return Rows(np.concatenate(starts), np.concatenate(columns), np.concatenate(values))


def tail(stream: Stream, first: int) -> Stream:
    """A copy of the steps from `first` on."""

    def cut(rows: Rows) -> Rows:
        at = rows.start[first]
        return Rows(rows.start[first:] - at, rows.column[at:].copy(), rows.value[at:].copy())

    phi, phi_next, discount, decay = stream
    return Stream(cut(phi), cut(phi_next), discount[first:].copy(), decay[first:].copy())
