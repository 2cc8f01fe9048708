"""TD(λ) on the whole n × n matrix."""

from typing import Any

from sr import checks
from sr.arrays import Array, Matrix
from sr.kernels.block import Blocks
from sr.kernels.dense import learn_dense
from sr.kernels.vectors import aligned_zeros
from sr.learners.base import BlockLearner
from sr.learners.inputs import Multiplier
from sr.learners.step_sizes import checked_half_life, step_sizes

_BLOCK = 25


class DenseSR(BlockLearner):
    """e ← γλe + φ,  δ ← φ + γΘᵀφ′ − Θᵀφ,  Θ ← Θ + αeδᵀ.

    A step costs O(mn) with m active features. With a `half_life`, α at step t, counted from 0,
    is α / (1 + t / half_life).
    """

    def __init__(
        self,
        n_features: int,
        gamma: float = 0.99,
        lambda_: float = 0.9,
        alpha: float = 0.01,
        half_life: float | None = None,
    ) -> None:
        super().__init__(n_features, gamma, lambda_, _BLOCK)
        self.alpha = checks.positive("alpha", alpha)
        self.half_life = checked_half_life(half_life)
        self._theta = aligned_zeros(self.n_features, self.n_features)

    def diagnostics(self) -> dict[str, float]:
        return {"memory_mb": self._theta.nbytes / 1e6}

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), "theta": self._theta}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._theta[:] = state["theta"]

    def _alphas(self, steps: range) -> Array:
        return step_sizes(self.alpha, self.half_life, steps)

    def _learn(self, blocks: Blocks, steps: range) -> None:
        learn_dense(self._theta, self._alphas(steps), blocks)

    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        if self._memo is None:
            self._memo = self._waiting_update(self._alphas, lambda rows, x: x @ self._theta[rows])
        theta, a, b = self._theta, self._memo[0], self._memo[1].T
        if weights is not None:
            theta, b = theta @ weights, b @ weights
        rows = Multiplier(phi)
        result = rows @ theta
        if len(b):
            result += rows @ a @ b
        return result
