"""An environment and a learner of your own. own_parts.yaml sweeps them."""

import numpy as np

from sr.arrays import Array, Flags, Indices, Matrix


class Corridor:
    """A point on [0, 1] that steps left or right, with a wind behind it, until it reaches 1."""

    n_actions = 2
    low, high = np.array([0.0]), np.array([1.0])

    def __init__(self, wind: float = 0.02) -> None:
        self.wind = wind

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, 1))

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Flags]:
        after = (states + self.wind + 0.05 * (2 * actions[:, None] - 1)).clip(0.0, 1.0)
        return after, np.full(len(states), -1.0), after[:, 0] == 1.0


class BatchTD:
    """TD(0) that updates Θ once for every `batch` steps. It takes no rank or λ, so gets none."""

    def __init__(self, n_features: int, gamma: float, alpha: float, batch: int = 8) -> None:
        self.theta = np.zeros((n_features, n_features))
        self.gamma, self.alpha, self.batch = gamma, alpha, batch

    def update(self, phi: Matrix, phi_next: Matrix, terminated: Flags, truncated: Flags) -> None:
        for first in range(0, len(terminated), self.batch):
            steps = slice(first, first + self.batch)
            future = self.gamma * ~terminated[steps, None] * self.predict(phi_next[steps])
            errors = phi[steps] + future - self.predict(phi[steps])
            self.theta += self.alpha * (phi[steps].T @ errors)

    def predict(self, phi: Matrix) -> Array:
        return phi @ self.theta

    def values(self, phi: Matrix, rewards: Array) -> Array:
        return phi @ (self.theta @ rewards)
