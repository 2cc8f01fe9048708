"""TD(λ) for the values of given rewards, with no SR in between."""

import numpy as np
from numpy.typing import ArrayLike

from sr import checks
from sr.arrays import Array, Matrix
from sr.kernels.block import Trace
from sr.kernels.cutting import cut_blocks
from sr.kernels.dense import learn_values
from sr.learners.inputs import as_stream, as_transitions
from sr.learners.step_sizes import checked_half_life, step_sizes

_BLOCK = 16


class ValueTD:
    """w ← w + αe(r + γwᵀφ′ − wᵀφ). `weights` is (n,) or (n, r), as the rewards are shaped."""

    def __init__(
        self,
        n_features: int,
        gamma: float = 0.99,
        lambda_: float = 0.9,
        alpha: float = 0.01,
        half_life: float | None = None,
    ) -> None:
        self.n_features = checks.count("n_features", n_features)
        self.gamma = checks.fraction("gamma", gamma)
        self.lambda_ = checks.fraction("lambda_", lambda_)
        self.alpha = checks.positive("alpha", alpha)
        self.half_life = checked_half_life(half_life)
        self.steps = 0
        self.weights: Array = np.zeros(n_features)
        self._trace = Trace(np.zeros(0, np.int64), np.zeros(0))
        self._local = np.full(n_features, -1, np.int64)

    def update(
        self,
        phi: Matrix,
        rewards: ArrayLike,
        phi_next: Matrix,
        terminated: ArrayLike | None,
        truncated: ArrayLike | None = None,
    ) -> None:
        stream = as_stream(*as_transitions(self, phi, phi_next, terminated, truncated))
        paid = np.array(rewards, dtype=np.float64, ndmin=1, order="C")
        shape = (self.n_features, *paid.shape[1:])
        if not self.weights.any():
            self.weights = np.zeros(shape)
        if len(paid) != len(stream.decay) or self.weights.shape != shape:
            expected = (len(stream.decay), *self.weights.shape[1:])
            raise ValueError(f"rewards has shape {paid.shape}; expected {expected}")
        weights = self.weights.reshape(self.n_features, -1)
        paid = paid.reshape(len(paid), weights.shape[1])
        alphas = step_sizes(self.alpha, self.half_life, range(self.steps, self.steps + len(paid)))
        first = 0
        while first < len(paid):
            size = min(_BLOCK, len(paid) - first)
            blocks, last, self._trace = cut_blocks(
                stream, first, size, self._trace, self._local, False
            )
            learn_values(weights, alphas[first:last], blocks, paid[first:last])
            first = last
        self.steps += len(paid)


class OnlineRewards:
    """Reward weights by least mean squares, R ← R + αφ(r − φᵀR), which is TD with γ = 0."""

    def __init__(self, n_features: int, alpha: float = 0.01) -> None:
        self._td = ValueTD(n_features, 0.0, 0.0, alpha)

    @property
    def weights(self) -> Array:
        return self._td.weights

    def update(self, phi: Matrix, rewards: ArrayLike) -> None:
        self._td.update(phi, rewards, phi, None)
