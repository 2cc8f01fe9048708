"""Held-out states as fewer rows that give every linear prediction the same squared errors.

If Φ = QT and Q has orthonormal columns, then ‖ΦX − Y‖² = ‖TX − QᵀY‖² + ‖Y − QQᵀY‖² for any X.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix

_FILLED = 0.35  # the share of nonzeros from which a dense product is the faster


def squared_norm(x: Matrix) -> float:
    entries = x.data if sparse.issparse(x) else x.ravel(order="K")
    return float(entries @ entries)


def column_squares(x: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", x, x))


@dataclass(frozen=True)
class Reduced:
    """T, and QᵀY with what it leaves out, where Y is the successors or the values."""

    phi: Matrix
    successors: Matrix
    values: Array
    successors_rest: float
    values_rest: Array  # for each reward


def reduce_rows(phi: Matrix, successors: Matrix, values: Array) -> Reduced | None:
    """None for dense features that are too many to gain by it."""
    if sparse.issparse(phi):
        basis = _equal_rows(sparse.csr_array(phi))
    elif 2 * phi.shape[1] <= len(phi):
        basis = np.linalg.qr(np.asarray(phi, dtype=np.float64)).Q
    else:
        return None
    rows, true, worth = (basis.T @ x for x in (phi, successors, values))
    rests = squared_norm(successors - basis @ true), column_squares(values - basis @ worth)
    if sparse.issparse(true):
        true = true.toarray("C") if true.nnz > _FILLED * np.prod(true.shape) else _tidy(true)
    return Reduced(_tidy(rows) if sparse.issparse(rows) else rows, true, worth, *rests)


def _equal_rows(phi: Matrix) -> Matrix:
    """A unit column for each set of equal rows. They are sorted, so neighbours share features."""
    spans = map(slice, phi.indptr[:-1], phi.indptr[1:], strict=True)
    columns = phi.indices.astype(">u4")  # so that bytes sort as the numbers do
    keys = np.array([columns[s].tobytes() + phi.data[s].tobytes() for s in spans], dtype=object)
    _, sets, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sparse.csr_array((sizes[sets] ** -0.5, sets, np.arange(len(sets) + 1)))


def _tidy(x: Matrix) -> Matrix:
    rows = sparse.csr_array(x)
    rows.sum_duplicates()
    return rows
