"""A learner's squared errors at held-out states, by the cheapest way that is exact."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sr.arrays import Array, Indices, Matrix, keep_freed_memory
from sr.learners.dense import DenseSR
from sr.learners.inputs import Multiplier
from sr.learners.least_squares import LeastSquaresSR
from sr.learners.low_rank import LowRankSR
from sr.protocols import Learner, has_factors
from sr.reduction import Reduced, column_squares, squared_norm

_PIECE = 2**17  # predictions that are held at a time, to stay in cache


class _Piece:
    """Some rows of Φ and of the true Ψ."""

    def __init__(self, phi: Matrix, true: Matrix) -> None:
        self.phi, self._true = phi, true
        self._places: Indices | None = None
        if sparse.issparse(true):
            self._places = np.arange(phi.shape[0]).repeat(np.diff(true.indptr)) * phi.shape[1]
            self._places += true.indices

    @cached_property
    def rows(self) -> Multiplier:
        return Multiplier(self.phi)

    def squared_gap(self, predicted: Array) -> float:
        """‖predicted − Ψ‖². It overwrites `predicted`."""
        if self._places is None:
            predicted -= self._true
            return squared_norm(predicted)
        gap = predicted.ravel()
        np.subtract.at(gap, self._places, self._true.data)
        return squared_norm(gap)


def _pieces(phi: Matrix, true: Matrix) -> list[_Piece]:
    size = max(_PIECE // phi.shape[1], 16)
    phi, true = (x.tocsr() if sparse.issparse(x) else x for x in (phi, true))
    return [_Piece(phi[i : i + size], true[i : i + size]) for i in range(0, phi.shape[0], size)]


class Judge:
    """Compares ΦΘ with the true successors Ψ, and ΦΘR with the true values."""

    def __init__(self, whole: Reduced, reduced: Reduced, weights: Array) -> None:
        keep_freed_memory()
        self._whole, self._reduced, self._weights = whole, reduced, weights
        self._rows, self._true = Multiplier(reduced.phi), Multiplier(reduced.successors)
        self._norm = squared_norm(reduced.successors)
        self.successors_norm = self._norm + reduced.successors_rest  # ‖Ψ‖²

    def squares(self, learner: Any) -> tuple[Array, float]:
        """The sum of squared errors of each reward's values, and ‖ΦΘ − Ψ‖²."""
        if _is_plain(learner, LowRankSR):
            left, right = learner.factors()
            codes = self._rows @ left
            values, distance = codes @ (right.T @ self._weights), self._of_factors(codes, right)
        elif _is_plain(learner, DenseSR):
            values, distance = self._of_dense(learner)
        elif _is_plain(learner, LeastSquaresSR):
            values, distance = self._of_solution(learner)
        else:
            return self._of_any(learner)
        reduced = self._reduced
        squares = column_squares(values - reduced.values) + reduced.values_rest
        return squares, distance + reduced.successors_rest

    def _of_any(self, learner: Learner) -> tuple[Array, float]:
        """Through the learner's own methods, which need not be linear, on the states themselves."""
        values = np.asarray(learner.values(self._whole.phi, self._weights))
        if has_factors(learner):
            left, right = learner.factors()
            distance = self._of_factors(self._rows @ left, right) + self._reduced.successors_rest
        else:
            distance = sum(
                piece.squared_gap(np.array(learner.predict(piece.phi), dtype=np.float64))
                for piece in self._whole_pieces
            )
        return column_squares(values - self._whole.values), distance

    def _of_factors(self, codes: Array, right: Array) -> float:
        """‖CRᵀ − Ψ‖², without a (states, n) array."""
        own = np.vdot(codes.T @ codes, right.T @ right)
        return float(own - 2 * np.vdot(codes, self._true @ right) + self._norm)

    def _of_dense(self, learner: Any) -> tuple[Array, float]:
        """The values and distance of Θ + ABᵀ, where ABᵀ is what the queued steps add."""
        learner.predict(self._nothing)  # so that it works those out
        theta, (a, b) = learner._theta, learner._memo
        both, distance = self._of_predictions(
            lambda rows: rows @ theta, np.hstack([self._weights, b])
        )
        values, along = np.hsplit(both, [self._weights.shape[1]])
        if not a.shape[1]:
            return values, distance
        codes = self._rows @ a
        distance += self._of_factors(codes, b) - self._norm + 2 * float(np.vdot(codes, along))
        return values + codes @ (b.T @ self._weights), distance

    def _of_solution(self, learner: Any) -> tuple[Array, float]:
        """The values and distance of a Θ that is 0 outside the features seen."""
        learner.predict(self._nothing)  # so that it solves
        (seen, solved), n = learner._memo, learner.n_features
        theta, places = np.zeros((n, len(seen) + 1)), np.full(n, len(seen))
        theta[seen, :-1], places[seen] = solved, np.arange(len(seen))
        return self._of_predictions(lambda rows: (rows @ theta).take(places, 1), self._weights)

    def _of_predictions(
        self, predict: Callable[[Multiplier], Array], weights: Array
    ) -> tuple[Array, float]:
        """ΦΘ times `weights`, and ‖ΦΘ − Ψ‖², from one product ΦΘ."""
        values, distance = [], 0.0
        for piece in self._reduced_pieces:
            predicted = predict(piece.rows)
            values.append(predicted @ weights)
            distance += piece.squared_gap(predicted)
        return np.concatenate(values), distance

    @cached_property
    def _nothing(self) -> Array:
        return np.zeros((0, len(self._weights)))

    @cached_property
    def _whole_pieces(self) -> list[_Piece]:
        return _pieces(self._whole.phi, self._whole.successors)

    @cached_property
    def _reduced_pieces(self) -> list[_Piece]:
        return _pieces(self._reduced.phi, self._reduced.successors)


def _is_plain(learner: object, kind: type) -> bool:
    """Whether it is of that kind, and predicts as that kind does."""
    return isinstance(learner, kind) and all(
        getattr(getattr(learner, name), "__func__", None) is getattr(kind, name)
        for name in ("predict", "values", "_apply")
    )
