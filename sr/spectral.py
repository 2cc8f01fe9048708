"""Place fields, singular values and eigenvectors of an SR.

Each function takes a learner or a matrix Θ. With a low-rank learner the work is O(nk²).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sr.arrays import Array, Matrix


def matrix(source: Any) -> Array:
    """Θ itself, (n, n)."""
    if isinstance(source, np.ndarray):
        return source
    return np.asarray(source.predict(sparse.eye_array(source.n_features, format="csr")))


def place_fields(source: Any, phi: Matrix, cells: ArrayLike) -> Array:
    """How strongly each state predicts the features `cells`: (states, cells)."""
    picks = (np.arange(phi.shape[1])[:, None] == np.atleast_1d(cells)).astype(np.float64)
    if isinstance(source, np.ndarray):
        return np.asarray(phi @ (source @ picks))
    return np.asarray(source.values(phi, picks))


def singular_values(source: Any) -> Array:
    """Largest first."""
    if not hasattr(source, "factors"):
        return np.linalg.svdvals(matrix(source))
    left, right = (np.asarray(np.linalg.qr(factor, mode="r")) for factor in source.factors())
    return np.linalg.svdvals(left @ right.T)


def eigenvectors(source: Any, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The `count` eigenvalues of largest magnitude, and unit right eigenvectors as columns.

    They are complex where the dynamics are not reversible.
    """
    if hasattr(source, "factors"):
        left, right = source.factors()
        values, vectors = np.linalg.eig(right.T @ left)  # LRᵀ and RᵀL share their eigenvalues
        vectors = left @ vectors
    else:
        values, vectors = np.linalg.eig(matrix(source))
    top = np.argsort(-abs(values), kind="stable")[:count]
    lengths = np.linalg.norm(vectors[:, top], axis=0)
    return values[top], vectors[:, top] / np.where(lengths > 0, lengths, 1.0)


def rank_for_energy(values: Array, share: float) -> int:
    """The fewest singular `values`, largest first, whose squares hold `share` of the total."""
    energy = np.cumsum(np.square(values))
    return int(energy.searchsorted(share * energy[-1])) + 1
