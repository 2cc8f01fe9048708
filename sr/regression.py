"""Minimum-norm least squares on features that are made a piece at a time."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix, States, keep_freed_memory
from sr.features import FourierBasis, piece_size
from sr.protocols import Features

DIRECT = 2_600  # with more features than this in use, the fit is iterative
CHOSEN = 1_600  # of many dense features, those that get a direct fit first
GRAM_ROWS = 4_096  # the fewest that are worth a sum of two Gram matrices
_RIDGE = 1e-10  # of the mean |φᵢ|²: picks the minimum-norm fit when features are dependent
_NEGLIGIBLE = 1e-5
_MOST_ACTIVE = 256  # features of a state, beyond which a sparse ΦᵀΦ may fill up
_TOLERANCE = 1e-5

Method = Literal["gram", "thinned", "passes"]
Map = Callable[[States], Matrix]
Tick = Callable[[float], None]


def method_for(phi: Matrix) -> Method:
    """How to fit features like `phi`.

    `gram` sums ΦᵀΦ, which is small or sparse. `thinned` first drops the negligible entries of
    many narrow bumps. `passes` has no n × n matrix, and makes Φ again for each iteration.
    """
    if phi.shape[1] <= DIRECT:
        return "gram"
    rows = phi if sparse.issparse(phi) else thinned(phi, negligible(phi))
    if rows.nnz > _MOST_ACTIVE * phi.shape[0]:
        return "passes"
    return "gram" if sparse.issparse(phi) else "thinned"


def negligible(phi: Array) -> float:
    """What is small beside a typical state's second largest feature: the largest may be a bias."""
    return _NEGLIGIBLE * float(np.median(np.partition(abs(phi), -2, axis=1)[:, -2]))


def thinned(phi: Array, least: float) -> Matrix:
    """The entries above `least`, as a sparse matrix."""
    kept = np.flatnonzero(~(abs(phi) <= least))
    starts = kept.searchsorted(np.arange(len(phi) + 1) * phi.shape[1]).astype(np.int32)
    columns = (kept % phi.shape[1]).astype(np.int32)
    return sparse.csr_array((phi.take(kept), columns, starts), shape=phi.shape)


def iterations(entries: float, method: Method) -> int:
    """The most iterations, when each multiplies by so many entries."""
    least, most = (4, 50) if method == "passes" else (24, 300)
    return int(np.clip(1e9 / max(entries, 1), least, most))


def least_squares(features: Features, states: States, targets: Array, tick: Tick) -> Array:
    """The W, (n, r), that minimises ‖ΦW − targets‖. `tick` is told the share done."""
    keep_freed_memory()
    some = features(states[:: max(len(states) // 32, 1)])
    method, size = method_for(some), piece_size(some)
    if method == "passes":
        return _by_passes(features, states, targets, size, some.size / some.shape[0], tick)
    if method == "thinned":
        least = negligible(some)
        narrow = _cut_down(features, lambda phi: thinned(phi, least), size)
        return _by_gram(narrow, states, targets, GRAM_ROWS, tick)
    return _by_gram(features, states, targets, max(size, GRAM_ROWS), tick)


def _pieces(features: Map, states: States, size: int) -> Iterator[tuple[Matrix, slice]]:
    for first in range(0, len(states), size):
        rows = slice(first, first + size)
        yield features(states[rows]).astype(np.float64, copy=False), rows


def _cut_down(features: Map, cut: Callable[[Matrix], Matrix], size: int) -> Map:
    """The features after `cut`. Those of only `size` states are ever held whole."""

    def smaller(states: States) -> Matrix:
        parts = [cut(phi) for phi, _ in _pieces(features, states, size)]
        return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)

    return smaller


def _check_finite(moments: Array) -> None:
    if not np.isfinite(moments).all():
        raise ValueError("the features or the rewards hold NaN or infinity")


def _by_gram(features: Map, states: States, targets: Array, size: int, tick: Tick) -> Array:
    gram: Matrix = 0
    moments: Matrix = 0
    for phi, rows in _pieces(features, states, size):
        tick(0.5 * rows.start / len(states))
        moments += phi.T @ targets[rows]
        gram += phi.T @ phi
    _check_finite(moments)

    seen, weights = np.flatnonzero(gram.diagonal()), np.zeros(moments.shape)
    if len(seen) > DIRECT:
        gram = sparse.csr_array(gram.T)[seen][:, seen]
        most = iterations(gram.nnz, "gram")
        weights[seen] = _conjugate_gradients(
            gram.__matmul__, moments[seen], most, lambda share: tick(0.5 + share / 2)
        )
    elif len(seen):
        gram = gram[seen][:, seen].toarray() if sparse.issparse(gram) else gram[np.ix_(seen, seen)]
        gram[np.diag_indices(len(seen))] += _RIDGE * gram.diagonal().mean()
        weights[seen] = np.linalg.solve(gram, moments[seen])
    return weights


def _by_passes(
    features: Features, states: States, targets: Array, size: int, active: float, tick: Tick
) -> Array:
    """A direct fit on some of the features, and then iterations on them all.

    From 0, an ill-conditioned basis such as Fourier's would need hundreds of passes.
    """
    n = features.n_features
    spread = np.linspace(0, n - 1, CHOSEN).astype(np.int64)
    chosen = features.smoothest(CHOSEN) if isinstance(features, FourierBasis) else spread
    few = _cut_down(
        features, lambda phi: (phi.tocsr() if sparse.issparse(phi) else phi)[:, chosen], size
    )
    weights = np.zeros((n, targets.shape[1]))
    weights[chosen] = _by_gram(few, states, targets, GRAM_ROWS, tick)

    def back(signal: Callable[[Matrix, slice], Array]) -> Array:
        """Φᵀ times a signal that is made piece by piece."""
        pieces = _pieces(features, states, size)
        return np.asarray(sum(signal(phi, rows).T @ phi for phi, rows in pieces)).T

    rest = back(lambda phi, rows: targets[rows] - phi @ weights)
    _check_finite(rest)
    return weights + _conjugate_gradients(
        lambda x: back(lambda phi, _: phi @ x),
        rest,
        iterations(active * len(states), "passes"),
        lambda share: tick(0.5 + share / 2),
    )


def _conjugate_gradients(
    times_gram: Callable[[Array], Array], moments: Array, most: int, tick: Tick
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
