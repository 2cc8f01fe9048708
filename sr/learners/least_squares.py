"""Least-squares TD(λ): the point at which TD's updates on the data so far sum to zero."""

import time
from typing import Any

import numpy as np
from scipy import linalg

from sr.arrays import Array, Indices, Matrix
from sr.kernels.block import Blocks
from sr.kernels.dense import accumulate_sums
from sr.learners.base import BlockLearner
from sr.learners.inputs import Multiplier

_BLOCK = 40
_CUTOFF = 1e-11  # features are linearly dependent; smaller singular values are rounding


class LeastSquaresSR(BlockLearner):
    """The minimum-norm solution of Σe(φ − γφ′)ᵀ Θ = Σeφᵀ, solved when a prediction needs it."""

    def __init__(self, n_features: int, gamma: float = 0.99, lambda_: float = 0.0) -> None:
        super().__init__(n_features, gamma, lambda_, _BLOCK)
        self._sums = np.zeros((2, n_features, n_features))
        self._solve_seconds = 0.0

    def diagnostics(self) -> dict[str, float]:
        return {"memory_mb": self._sums.nbytes / 1e6, "solve_ms": 1e3 * self._solve_seconds}

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), "sums": self._sums}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._sums[:] = state["sums"]

    def _learn(self, blocks: Blocks, steps: range) -> None:
        accumulate_sums(self._sums, blocks)

    def _solve(self) -> tuple[Indices, Array]:
        """The visited features, and Θ on them."""
        sums = self._sums
        if (waiting := self._waiting_block()) is not None:
            sums = sums.copy()
            accumulate_sums(sums, waiting[0])
        seen = np.flatnonzero(sums.any(axis=(0, 1)) | sums.any(axis=(0, 2)))
        target, drift = (side[np.ix_(seen, seen)] for side in sums)
        return seen, linalg.lstsq(-drift, target, cond=_CUTOFF, lapack_driver="gelsy")[0]

    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        if self._memo is None:
            started = time.thread_time()
            self._memo = self._solve()
            self._solve_seconds = time.thread_time() - started
        seen, theta = self._memo
        if weights is not None:
            return Multiplier(phi[:, seen]) @ (theta @ weights[seen])
        result = np.zeros(phi.shape)
        result[:, seen] = Multiplier(phi[:, seen]) @ theta
        return result
