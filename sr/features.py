"""Feature maps φ(s). All but one-hot read the state as a point in the unit cube."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sr import checks
from sr.arrays import Array, Indices, Matrix, States
from sr.protocols import Environment

MOST_FEATURES = 10_000_000
_PIECE_BYTES = 8e6
_SLACK = 1e-6  # of a bound's size: states may have been rounded to float32


def as_indices(name: str, values: ArrayLike, size: int) -> Indices:
    """A copy of `values`, which must be whole numbers below `size`."""
    values = np.asarray(values)
    if values.ndim != 1:
        raise ValueError(f"{name}s have shape {values.shape}; expected (count,)")
    valid = (values >= 0) & (values < size)
    if values.dtype.kind == "f":
        valid &= values == np.floor(values)
    if not valid.all():
        raise ValueError(f"{name} {values[~valid][0]} is not a whole number from 0 to {size - 1}")
    return values.astype(np.int64)


class UnitCube:
    """Scales an environment's states to [0, 1]ᵈ: by `low` and `high`, or by `coordinates`.

    A state that is out of bounds, NaN or infinite is an error.
    """

    def __init__(self, env: Any) -> None:
        self._points = getattr(env, "coordinates", None)
        if self._points is None and hasattr(env, "n_states"):
            self._points = np.arange(env.n_states, dtype=np.float64)[:, None]
        if self._points is not None:
            low, high = self._points.min(axis=0), self._points.max(axis=0)
        else:
            low, high = np.asarray(env.low, dtype=float), np.asarray(env.high, dtype=float)
        self._bounds = np.nan_to_num([low, high])
        # Gymnasium marks an unbounded coordinate with infinity or with float32's largest number.
        closed = abs(self._bounds) <= 1e30
        self._slack = _SLACK * np.where(closed, abs(self._bounds), 0.0).max(axis=0)
        self._open = ~(closed[0] & closed[1])
        self._low = np.where(self._open, -1.0, low)
        self._span = np.where(self._open, 2.0, np.where(high > low, high - low, 1.0))
        self.dimensions = len(low)

    def points(self, states: States) -> Array:
        """The states in the environment's own coordinates, (count, d)."""
        if self._points is not None:
            states = self._points[as_indices("state", states, len(self._points))]
        points = np.asarray(states, dtype=float)
        if points.shape[1:] != (self.dimensions,):
            raise ValueError(
                f"states have shape {points.shape}; expected (count, {self.dimensions})"
            )
        return points

    def __call__(self, states: States) -> Array:
        axes = self.points(states).T.copy()  # NumPy is slow along a short axis
        for axis in range(self.dimensions):
            x: Array = axes[axis]
            (low, high), slack = self._bounds[:, axis].tolist(), self._slack[axis]
            valid = (x >= low - slack) & (x <= high + slack)
            if not valid.all():
                raise ValueError(
                    f"coordinate {axis} of a state is {x[~valid][0]:g}, outside the "
                    f"environment's low and high, {low:g} and {high:g}"
                )
            x[:] = ((np.tanh(x) if self._open[axis] else x) - self._low[axis]) / self._span[axis]
        return axes.clip(0.0, 1.0, out=axes).T


def _checked_size(n_features: int) -> int:
    if n_features > MOST_FEATURES:
        raise ValueError(f"that makes {n_features:,} features; the limit is {MOST_FEATURES:,}")
    return n_features


def _ones_at(columns: NDArray[np.integer], n_features: int) -> Matrix:
    from scipy.sparse import csr_array  # slow to import, and checking a plan does not need it

    count, active = columns.shape
    index = np.int32 if columns.size < 2**31 else np.int64
    starts = np.arange(0, columns.size + 1, active, dtype=index)
    layout = np.ones(columns.size), np.ascontiguousarray(columns, index).ravel(), starts
    return csr_array(layout, shape=(count, n_features))


def row_bytes(phi: Matrix) -> float:
    """The memory of one state's features, on average over those in `phi`."""
    return float((8 * phi.size if isinstance(phi, np.ndarray) else 12 * phi.nnz + 4) / phi.shape[0])


def piece_size(phi: Matrix) -> int:
    """How many states' features, like `phi`, to hold at a time."""
    return max(int(_PIECE_BYTES / row_bytes(phi)), 16)


def _products(axes: NDArray[Any]) -> NDArray[Any]:
    """For each state, every product of one entry from each axis: (d, count, m) to (count, mᵈ)."""
    products = np.ones((axes.shape[1], 1), axes.dtype)
    for axis in axes:
        size = products.shape[1] * axis.shape[1]
        products = (products[:, :, None] * axis[:, None, :]).reshape(len(axis), size)
    return products


class TileCoding:
    """`tilings` grids of `tiles` a side. Each tile has its own feature, so none collide.

    A grid is one tile wider than the cube. Grid i is shifted by (1, 3, 5, …) · i / tilings of a
    tile, which avoids the diagonal artefacts of equal shifts.
    """

    def __init__(self, env: Environment, tilings: int = 10, tiles: int = 10) -> None:
        self._unit = UnitCube(env)
        self.tilings, self.tiles = checks.count("tilings", tilings), checks.count("tiles", tiles, 2)
        self.n_features = _checked_size(self.tilings * self.tiles**self._unit.dimensions)

    def __call__(self, states: States) -> Matrix:
        grids = np.arange(self.tilings, dtype=np.int32)[:, None]
        columns = grids
        for axis, x in enumerate(self._unit(states).T):
            shifts = grids * (2 * axis + 1) % self.tilings / self.tilings
            cells = (x * (self.tiles - 1) + shifts).astype(np.int32)
            cells += columns * self.tiles
            columns = cells
        return _ones_at(columns.T, self.n_features)


class OneHot:
    """One feature a state. A continuous state is first cut into `bins` a side."""

    def __init__(self, env: Environment, bins: int = 20) -> None:
        self.bins = checks.count("bins", bins)
        self._unit = None if hasattr(env, "n_states") else UnitCube(env)
        size = getattr(env, "n_states", 0) if self._unit is None else bins**self._unit.dimensions
        self.n_features = _checked_size(size)

    def __call__(self, states: States) -> Matrix:
        if self._unit is not None:
            cells = (self._unit(states) * self.bins).astype(int).T
            states = np.ravel_multi_index(tuple(cells), [self.bins] * len(cells), mode="clip")
        return _ones_at(as_indices("state", states, self.n_features)[:, None], self.n_features)


class RadialBasis:
    """Gaussians on a grid of `centers` a side, then a bias of 1. σ is `width` grid spacings."""

    def __init__(self, env: Environment, centers: int = 10, width: float = 1.0) -> None:
        self._unit = UnitCube(env)
        self.centers = checks.count("centers", centers, 2)
        self.width = checks.positive("width", width)
        self.n_features = _checked_size(self.centers**self._unit.dimensions + 1)

    def __call__(self, states: States) -> Array:
        distance = self._unit(states).T[:, :, None] * (self.centers - 1) - np.arange(self.centers)
        # A Gaussian is a product over axes. The floor keeps the product clear of denormals.
        axes = np.exp(np.maximum(-0.5 * (distance / self.width) ** 2, -50.0))
        rest, last = _products(axes[:-1]), axes[-1]
        phi = np.empty((len(last), self.n_features))
        bumps = phi[:, :-1].reshape(*rest.shape, self.centers)
        np.einsum("si,sj->sij", rest, last, out=bumps)
        phi[:, -1] = 1.0
        return phi


class FourierBasis:
    """cos(π c·x) for every c in {0 … order}ᵈ."""

    def __init__(self, env: Environment, order: int = 7) -> None:
        self._unit, self.order = UnitCube(env), checks.count("order", order)
        self.n_features = _checked_size((self.order + 1) ** self._unit.dimensions)

    def smoothest(self, count: int) -> Indices:
        """The `count` features of lowest frequency."""
        frequencies = np.indices([self.order + 1] * self._unit.dimensions)
        return np.sort(np.square(frequencies).sum(axis=0).argsort(None, kind="stable")[:count])

    def __call__(self, states: States) -> Array:
        # The real part of a product over axes, which takes far fewer cosines than the formula.
        axes = np.exp(1j * np.pi * self._unit(states).T[:, :, None] * np.arange(self.order + 1))
        rest, last = _products(axes[:-1]), axes[-1]
        left, right = np.stack([rest.real, -rest.imag], 2), np.stack([last.real, last.imag], 1)
        return np.asarray(left @ right).reshape(len(last), self.n_features)
