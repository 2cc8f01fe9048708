"""Option models (Yao et al. 2014): an option's SR gives its return for any reward.

An option is a policy that stops on entering s with probability β(s). Stopping is termination,
so every learner and ground truth applies unchanged to the environment that `Option` wraps.
"""

from collections.abc import Callable

import numpy as np

from sr.arrays import Array, Flags, Indices, States
from sr.envs.tabular import exact_sr
from sr.protocols import Environment
from sr.sampling import observe, step


class Option:
    """`env`, with episodes that also end as `termination`, a function of the states, says."""

    def __init__(self, env: Environment, termination: Callable[[States], Array]) -> None:
        self._env, self._termination = env, termination
        self.n_actions = env.n_actions
        for name in ("low", "high", "n_states", "coordinates", "observe"):
            if hasattr(env, name):
                setattr(self, name, getattr(env, name))

    def reset(self, count: int, rng: np.random.Generator) -> States:
        return self._env.reset(count, rng)

    def step(
        self, states: States, actions: Indices, rng: np.random.Generator
    ) -> tuple[States, Array, Flags, Flags]:
        states, rewards, terminated, truncated = step(self._env, states, actions, rng)
        stops = rng.random(len(rewards)) < self._termination(observe(self._env, states))
        return states, rewards, terminated | stops, truncated


def exact_option_model(transitions: Array, termination: Array, gamma: float) -> Array:
    """(I − γP diag(1 − β))⁻¹, for P of shape (S, S) and β of shape (S,)."""
    return exact_sr(transitions * (1 - termination), gamma)
