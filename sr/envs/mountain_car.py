"""Mountain Car (Moore 1990), with the dynamics of Gymnasium's MountainCar-v0."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sr.arrays import Array, Flags
from sr.checks import ParameterError

FORCE, GRAVITY, GOAL = 0.001, 0.0025, 0.5


class MountainCar:
    """States are (position, velocity). Actions 0, 1 and 2 push left, coast and push right.

    Every step pays −1. `random` starts are uniform over the states short of the goal;
    `standard` ones are at rest near the bottom of the valley.
    """

    n_actions = 3
    low, high = np.array([-1.2, -0.07]), np.array([0.6, 0.07])
    axis_names = ("position", "velocity")

    def __init__(self, start: Literal["random", "standard"] = "random") -> None:
        if start not in ("random", "standard"):
            raise ParameterError("start", start, "random or standard")
        self.start = start

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        if self.start == "standard":
            return rng.uniform([-0.6, 0.0], [-0.4, 0.0], (count, 2))
        return rng.uniform(self.low, [GOAL, self.high[1]], (count, 2))

    def step(
        self, states: ArrayLike, actions: ArrayLike, rng: np.random.Generator | None = None
    ) -> tuple[Array, Array, Flags]:
        # With a few states the cost is the number of NumPy calls, so these are the cheapest ones.
        states, push = np.asarray(states, dtype=np.float64), np.asarray(actions) - 1.0
        if np.count_nonzero(push * push != abs(push)):
            raise ValueError("Mountain Car's actions are 0, 1 and 2")
        (left, slowest), (right, fastest) = self.low.tolist(), self.high.tolist()
        position = states[..., 0]
        velocity = states[..., 1] + (push * FORCE - GRAVITY * np.cos(3.0 * position))
        velocity = np.minimum(np.maximum(velocity, slowest), fastest)
        position = np.minimum(np.maximum(position + velocity, left), right)
        if np.count_nonzero(at_wall := position == left):
            velocity = np.where(at_wall & (velocity < 0.0), 0.0, velocity)
        after, rewards = np.empty((*position.shape, 2)), np.empty(position.shape)
        after[..., 0], after[..., 1], rewards[...] = position, velocity, -1.0
        return after, rewards, (position >= GOAL) & (velocity >= 0.0)
