"""The linear model φ′ ≈ Fφ, and the SR that it implies."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from sr.arrays import Array, Matrix


def fit_linear_model(phi: Matrix, phi_next: Matrix, terminated: ArrayLike) -> Array:
    """The minimum-norm least-squares F, (n, n). After termination φ′ counts as 0."""
    going_on = sparse.diags_array(1.0 - np.asarray(terminated, dtype=np.float64))
    gram, cross = (sparse.csr_array(phi.T @ x).toarray() for x in (phi, going_on @ phi_next))
    return np.asarray((linalg.pinvh(gram, rtol=1e-11) @ cross).T)


def model_sr(model: Array, gamma: float) -> Array:
    """Θ = (I − γFᵀ)⁻¹."""
    return np.asarray(linalg.inv(np.eye(len(model)) - gamma * model.T))
