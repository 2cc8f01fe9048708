"""Gymnasium environments, through the `gym` extra."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sr.arrays import Array, Flags, Indices, States


@dataclass
class _Episode:
    """A running copy of the environment. It serves as the state, which Gymnasium hides."""

    env: Any
    observation: Any


class Gym:
    """An environment with discrete actions and a box or discrete observation.

    `options` go to `gymnasium.make`. Its wrappers are left off: the time limit is the sweep's.
    Ground truth branches from a state with `copy.deepcopy`, so the environment must allow that.
    """

    def __init__(self, id: str, **options: Any) -> None:
        try:
            import gymnasium
        except ImportError as error:
            raise ValueError("Gymnasium is missing: install the extra, sr-sweep[gym]") from error
        try:
            self._env: Any = gymnasium.make(id, **options).unwrapped
        except gymnasium.error.Error as error:
            raise ValueError(str(error)) from error
        if isinstance(self._env, gymnasium.utils.EzPickle):
            raise ValueError(f"a copy of {id} forgets its state, so ground truth cannot be had")

        actions, seen = self._env.action_space, self._env.observation_space
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise ValueError(f"{id} has {actions} actions; only Discrete ones are supported")
        self.n_actions, self._first_action = int(actions.n), int(actions.start)
        if isinstance(seen, gymnasium.spaces.Discrete):
            self.n_states, self._first_state = int(seen.n), int(seen.start)
        elif isinstance(seen, gymnasium.spaces.Box):
            self.low, self.high = seen.low.ravel().astype(float), seen.high.ravel().astype(float)
        else:
            raise ValueError(f"{id} has {seen} observations; only Box and Discrete are supported")

    def reset(self, count: int, rng: np.random.Generator) -> States:
        episodes = np.empty(count, dtype=object)
        for i, seed in enumerate(rng.integers(2**63, size=count)):
            env = copy.deepcopy(self._env)
            episodes[i] = _Episode(env, env.reset(seed=int(seed))[0])
        return episodes

    def step(
        self, states: States, actions: Indices, rng: np.random.Generator
    ) -> tuple[States, Array, Flags]:
        """Advances the states in place."""
        rewards, terminated = np.empty(len(states)), np.empty(len(states), dtype=bool)
        for i, (episode, action) in enumerate(zip(states, actions, strict=True)):
            episode.env.np_random = rng  # or copies of one state would share their future
            outcome = episode.env.step(int(action) + self._first_action)
            episode.observation, rewards[i], terminated[i] = outcome[:3]
        return states, rewards, terminated

    def observe(self, states: States) -> States:
        seen = np.array([episode.observation for episode in states])
        if hasattr(self, "n_states"):
            return np.asarray(seen - self._first_state)
        return seen.reshape(len(states), len(self.low)).astype(np.float64)
