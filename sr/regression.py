"""Minimum-norm least squares on features that are made a piece at a time."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix, States, keep_freed_memory
from sr.features import piece_size
from sr.protocols import Features

DIRECT = 2_600  # with more features than this in use, the fit is iterative
_RIDGE = 1e-10  # of the mean |φᵢ|²: picks the minimum-norm fit when features are dependent
_NEGLIGIBLE = 1e-5  # of a feature's largest value
_MOST_ACTIVE = 256  # features of a state, beyond which a sparse ΦᵀΦ may fill up
_TOLERANCE = 1e-5

Method = Literal["gram", "thinned", "passes"]


def method_for(phi: Matrix) -> Method:
    """How to fit features like `phi`.

    `gram` sums ΦᵀΦ, which is small or sparse. `thinned` first drops the negligible entries of
    many narrow bumps. `passes` has no such matrix, and makes Φ again for each iteration.
    """
    if phi.shape[1] <= DIRECT:
        return "gram"
    rows = phi if sparse.issparse(phi) else thinned(phi, negligible(phi))
    if rows.nnz > _MOST_ACTIVE * phi.shape[0]:
        return "passes"
    return "gram" if sparse.issparse(phi) else "thinned"


def negligible(phi: Array) -> float:
    """What is small beside each state's largest feature, and beside each one's runner-up too."""
    return _NEGLIGIBLE * float(np.median(np.partition(abs(phi), -2, axis=1)[:, -2]))


def thinned(phi: Array, least: float) -> Matrix:
    """The entries above `least`, as a sparse matrix."""
    kept = np.flatnonzero(~(abs(phi) <= least))
    starts = kept.searchsorted(np.arange(len(phi) + 1) * phi.shape[1]).astype(np.int32)
    columns = (kept % phi.shape[1]).astype(np.int32)
    return sparse.csr_array((phi.take(kept), columns, starts), shape=phi.shape)


def iterations(entries: float) -> int:
    """The most iterations, when each multiplies by so many entries."""
    return int(np.clip(1e9 / max(entries, 1), 24, 300))


def least_squares(
    features: Features, states: States, targets: Array, tick: Callable[[float], None]
) -> Array:
    """The W, (n, r), that minimises ‖ΦW − targets‖. `tick` is told the share done."""
    keep_freed_memory()
    some = features(states[:: max(len(states) // 32, 1)])
    method, size = method_for(some), piece_size(some)
    least = negligible(some) if method == "thinned" else 0.0

    def pieces(size: int) -> Iterator[tuple[Matrix, slice]]:
        for first in range(0, len(states), size):
            rows = slice(first, first + size)
            yield rows_of(states[rows]), rows

    def rows_of(part: States) -> Matrix:
        if method != "thinned":
            return features(part).astype(np.float64, copy=False)
        few = range(0, len(part), max(size // 4, 1))
        return sparse.vstack([thinned(features(part[i : i + few.step]), least) for i in few])

    moments = np.zeros((features.n_features, targets.shape[1]))
    gram: Matrix = 0
    for phi, rows in pieces(size if method == "passes" else max(size, 4_096)):
        moments += phi.T @ targets[rows]
        if method != "passes":
            gram += phi.T @ phi
            tick(0.5 * rows.start / len(states))
    if not np.isfinite(moments).all():
        raise ValueError("the features or the rewards hold NaN or infinity")

    if method == "passes":

        def times_gram(x: Array) -> Array:
            return np.asarray(sum(((phi @ x).T @ phi).T for phi, _ in pieces(size)))

        entries = some.size / some.shape[0] * len(states)
        return _conjugate_gradients(times_gram, moments, iterations(entries), tick)

    seen, weights = np.flatnonzero(gram.diagonal()), np.zeros_like(moments)
    if len(seen) > DIRECT:
        gram = sparse.csr_array(gram.T)[seen][:, seen]
        weights[seen] = _conjugate_gradients(
            gram.__matmul__, moments[seen], iterations(gram.nnz), lambda x: tick(0.5 + x / 2)
        )
    elif len(seen):
        gram = gram[seen][:, seen]
        gram = gram.toarray() if sparse.issparse(gram) else gram
        gram[np.diag_indices(len(seen))] += _RIDGE * gram.diagonal().mean()
        weights[seen] = np.linalg.solve(gram, moments[seen])
    return weights


def _conjugate_gradients(
    times_gram: Callable[[Array], Array], moments: Array, most: int, tick: Callable[[float], None]
) -> Array:
    """All columns at once, which SciPy's solver cannot do. From 0 it tends to the minimum norm."""
    x, residual, direction = np.zeros_like(moments), moments.copy(), moments.copy()
    start = size = np.square(residual).sum(axis=0)
    for iteration in range(most):
        active = size > _TOLERANCE**2 * start
        if not active.any():
            break
        tick(iteration / most)
        image = times_gram(direction)
        step = active * size / np.where(active, (direction * image).sum(axis=0), 1.0)
        x += step * direction
        residual -= step * image
        before, size = size, np.square(residual).sum(axis=0)
        direction = residual + size / np.where(active, before, np.inf) * direction
    return x
