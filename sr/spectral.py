"""Place fields, singular values and eigenvectors of an SR.

Each function takes a learner or a matrix Θ. With a low-rank learner the work is O(nk²). A
learner's size is found from its `n_features`, its factors or its arrays, unless it is given.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sr import checks
from sr.arrays import Array, Matrix
from sr.features import as_indices
from sr.protocols import has_factors


def matrix(source: Any, n_features: int | None = None) -> Array:
    """Θ itself, (n, n)."""
    if isinstance(source, np.ndarray):
        return source
    return _dense(_on_each_feature(source.predict, n_features or _size(source)))


def times(source: Any, weights: Array) -> Array:
    """ΘR, without Θ where the source is a learner."""
    if isinstance(source, np.ndarray):
        return np.asarray(source @ weights)
    return _dense(_on_each_feature(lambda phi: source.values(phi, weights), len(weights)))


def _dense(x: Matrix) -> Array:
    return np.asarray(x.toarray() if sparse.issparse(x) else x)


def _on_each_feature(method: Callable[[Matrix], Matrix], n: int) -> Matrix:
    try:
        return method(sparse.eye_array(n, format="csr")).astype(
            np.float64, copy=False, casting="same_kind"
        )
    except TypeError, ValueError, AttributeError, IndexError:  # it may take only dense features
        return method(np.eye(n))


def _size(learner: Any) -> int:
    """n, which the protocol does not ask for: a length within the learner that it can predict."""
    if hasattr(learner, "n_features"):
        return int(learner.n_features)
    if has_factors(learner):
        return len(learner.factors()[0])
    for n in sorted(_lengths(learner, depth=3) - {0}, reverse=True):
        with suppress(Exception):  # whatever it raises, this length is not n
            if np.shape(learner.predict(np.broadcast_to(0.0, (1, n)))) == (1, n):
                return n
    raise ValueError("the learner does not tell how many features it has: give n_features")


def _lengths(part: Any, depth: int) -> set[int]:
    """The axes of the arrays that `part` holds."""
    if hasattr(part, "shape"):
        return set(part.shape)
    if not isinstance(part, list | tuple | dict):
        slots = getattr(part, "__slots__", ())
        part = getattr(part, "__dict__", {name: getattr(part, name, None) for name in slots})
    members = part.values() if isinstance(part, dict) else part
    return {n for member in members for n in _lengths(member, depth - 1)} if depth else set()


def place_fields(source: Any, phi: Matrix, cells: ArrayLike) -> Array:
    """How strongly each state predicts the features `cells`: (states, cells)."""
    chosen = as_indices("cell", np.atleast_1d(cells), phi.shape[1])
    picks = (np.arange(phi.shape[1])[:, None] == chosen).astype(np.float64)
    if isinstance(source, np.ndarray):
        return np.asarray(phi @ (source @ picks))
    return np.asarray(source.values(phi, picks))


def singular_values(source: Any, n_features: int | None = None) -> Array:
    """Largest first."""
    if not has_factors(source):
        return np.linalg.svdvals(matrix(source, n_features))
    left, right = (np.asarray(np.linalg.qr(factor, mode="r")) for factor in source.factors())
    return np.linalg.svdvals(left @ right.T)


def eigenvectors(
    source: Any, count: int, n_features: int | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The `count` eigenvalues of largest magnitude, and unit right eigenvectors as columns.

    Where the dynamics are not reversible they come in complex pairs, the one with the positive
    imaginary part first. Each vector's largest entry is real and positive.
    """
    if has_factors(source):
        left, right = source.factors()
        values, vectors = np.linalg.eig(right.T @ left)  # LRᵀ and RᵀL share their eigenvalues
        vectors = left @ vectors
    else:
        values, vectors = np.linalg.eig(matrix(source, n_features))
    top = np.lexsort((-values.imag, -values.real, -abs(values)))[: checks.count("count", count)]
    values, vectors = values[top], vectors[:, top]
    peaks = vectors[abs(vectors).argmax(axis=0), np.arange(len(top))]
    scales = np.linalg.norm(vectors, axis=0) * np.sign(peaks)
    vectors = vectors / np.where(scales != 0, scales, 1.0)
    return (values, vectors) if values.imag.any() else (values.real, vectors.real)


def rank_for_energy(values: Array, share: float) -> int:
    """The fewest singular `values`, largest first, whose squares hold `share` of the total."""
    energy = np.cumsum(np.square(values))
    return int(energy.searchsorted(checks.fraction("share", share) * energy[-1])) + 1
