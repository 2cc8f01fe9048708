"""Fixed policies."""

from collections.abc import Sequence

import numpy as np

from sr import checks
from sr.arrays import Array, States
from sr.protocols import Environment


class Pumping:
    """Push with the velocity, or with probability `epsilon` take a uniformly random action.

    The velocity is coordinate `axis` of the state. The first action pushes back and the last
    one forward, as in Mountain Car and Acrobot.
    """

    def __init__(self, env: Environment, epsilon: float = 0.0, axis: int = 1) -> None:
        if not hasattr(env, "low"):
            raise ValueError("pumping needs a state with a velocity; try policy=random")
        self.n_actions = env.n_actions
        self.epsilon = checks.fraction("epsilon", epsilon)
        self.axis = checks.count("axis", axis, 0, len(env.low) - 1)
        self._greedy = np.eye(self.n_actions)[[0, -1]]  # moving back, and moving forward

    def _by_direction(self, rows: Array, states: States) -> Array:
        return rows.take(states[:, self.axis] >= 0.0, axis=0)

    def probabilities(self, states: States) -> Array:
        rows = (1 - self.epsilon) * self._greedy + self.epsilon / self.n_actions
        return self._by_direction(rows, states)

    def derivative(self, states: States) -> Array:
        """dπ(a | s)/dε."""
        return self._by_direction(1 / self.n_actions - self._greedy, states)


class RandomPolicy:
    """The same distribution over actions in every state: uniform, or in proportion to `weights`."""

    def __init__(self, env: Environment, weights: Sequence[float] | None = None) -> None:
        chances = np.ones(env.n_actions) if weights is None else np.asarray(weights, dtype=float)
        if chances.shape != (env.n_actions,) or not (chances.min() >= 0 < chances.sum() < np.inf):
            raise checks.ParameterError("weights", weights, f"{env.n_actions} non-negative numbers")
        self._chances: Array = chances / chances.sum()

    def probabilities(self, states: States) -> Array:
        return self._chances[None].repeat(len(states), axis=0)


class TablePolicy:
    """π(a | s) for finite states, from an (S, A) table."""

    def __init__(self, table: Sequence[Sequence[float]] | Array) -> None:
        self.table = np.asarray(table, dtype=np.float64)
        if self.table.ndim != 2 or self.table.min() < 0 or not np.allclose(self.table.sum(1), 1):
            raise ValueError("table must be (states, actions), with rows that are distributions")

    def probabilities(self, states: States) -> Array:
        return self.table[states]
