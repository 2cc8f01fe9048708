"""Gymnasium environments, through the `gym` extra."""

import inspect
import math
import pickle
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sr.arrays import Array, Flags, Indices, States
from sr.envs.copying import Constant, Copier
from sr.policies import RandomPolicy
from sr.sampling import advance

_TRIAL_STEPS = 30  # of the episodes on which two builds of a world must agree


@dataclass
class _Episode:
    """A running copy of the environment. It serves as the state, which Gymnasium hides."""

    env: Any
    observation: Any
    copier: Copier
    steps: int = 0

    def __deepcopy__(self, _memo: Any) -> _Episode:
        env, seen = self.copier.thaw(self.copier.freeze((self.env, self.observation)))
        return replace(self, env=env, observation=seen)


class Gym:
    """An environment with discrete actions and a box or discrete observation.

    `options` go to `gymnasium.make`, whose wrappers are left off. An episode is truncated when the
    environment says so, or after `max_episode_steps`. The limits that Gymnasium registers for its
    own environments give way to the caller's time limit.

    Ground truth branches from copies of a state, so the environment must be one that pickles.
    """

    def __init__(self, id: str, **options: Any) -> None:
        try:
            import gymnasium
        except ImportError as error:
            raise ValueError("Gymnasium is missing: install the extra, sr-sweep[gym]") from error
        try:
            made, again = (gymnasium.make(id, **options) for _ in range(2))
        except gymnasium.error.Error as error:
            raise ValueError(str(error)) from error
        env = made.unwrapped
        if isinstance(env, gymnasium.utils.EzPickle):
            raise ValueError(f"a copy of {id} forgets its state, so ground truth cannot be had")

        actions, seen = env.action_space, env.observation_space
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise ValueError(f"{id} has {actions} actions; only Discrete ones are supported")
        self.n_actions, self._first_action = int(actions.n), int(actions.start)
        if isinstance(seen, gymnasium.spaces.Discrete):
            self.n_states, self._first_state = int(seen.n), int(seen.start)
        elif isinstance(seen, gymnasium.spaces.Box):
            self.low, self.high = seen.low.ravel().astype(float), seen.high.ravel().astype(float)
        else:
            raise ValueError(f"{id} has {seen} observations; only Box and Discrete are supported")

        limited = options.get("max_episode_steps") or not _comes_from(env, "gymnasium.envs.")
        self._limit = (limited and made.spec and made.spec.max_episode_steps) or math.inf
        self._copier = Copier((gymnasium.envs.registration.EnvSpec,))
        try:
            self._template, other = (self._freeze(x.unwrapped) for x in (made, again))
        except (TypeError, AttributeError, pickle.PicklingError) as error:
            raise ValueError(f"ground truth needs copies of {id}, but {error}") from error
        episodes = 2 if other == self._template else 24
        if self._behaviour(self._template, episodes) != self._behaviour(other, episodes):
            raise ValueError(
                f"{id} is another world each time it is made, or takes chance from a global "
                "generator: give it a fixed map or seed, and draw from its np_random"
            )

    def _freeze(self, env: Any) -> bytes:
        from gymnasium.spaces import Space

        for part in vars(env).values():
            if isinstance(part, Space):
                part.seed(0)  # or each copy would seed its own from the system
            elif inspect.isfunction(part) and _holds(part, env):
                raise TypeError(f"its function {part.__name__} would still act on the original")
        if _comes_from(env, "gymnasium.envs.toy_text.") and hasattr(env, "P"):
            env.P = Constant(env.P)  # the transition table, which is most of a copy
        return self._copier.freeze(env)

    def _behaviour(self, template: bytes, episodes: int) -> list[bytes]:
        rng = np.random.default_rng(0)
        starts = self._start(template, episodes, rng)
        steps = advance(self, RandomPolicy(self), starts, _TRIAL_STEPS, rng)
        return [step.next_states.tobytes() + step.rewards.tobytes() for _, step, _ in steps]

    def _start(self, template: bytes, count: int, rng: np.random.Generator) -> States:
        self._copier.lend(rng)
        episodes = np.empty(count, dtype=object)
        for i, seed in enumerate(rng.integers(2**63, size=count).tolist()):
            env = self._copier.thaw(template)
            episodes[i] = _Episode(env, env.reset(seed=seed)[0], self._copier)
        return episodes

    def reset(self, count: int, rng: np.random.Generator) -> States:
        return self._start(self._template, count, rng)

    def step(
        self, states: States, actions: Indices, rng: np.random.Generator
    ) -> tuple[States, Array, Flags, Flags]:
        """Advances the states in place."""
        for copier in {episode.copier for episode in states}:
            copier.lend(rng)
        outcomes = np.empty((3, len(states)))
        moves = (np.asarray(actions) + self._first_action).tolist()
        for i, (episode, action) in enumerate(zip(states, moves, strict=True)):
            episode.env.np_random = rng
            episode.observation, reward, terminated, truncated, _ = episode.env.step(action)
            episode.steps += 1
            outcomes[:, i] = reward, terminated, truncated or episode.steps >= self._limit
        return states, outcomes[0], outcomes[1] > 0, outcomes[2] > 0

    def observe(self, states: States) -> States:
        seen = np.array([episode.observation for episode in states])
        if hasattr(self, "n_states"):
            return np.asarray(seen - self._first_state)
        return seen.reshape(len(states), len(self.low)).astype(np.float64)


def _comes_from(env: Any, package: str) -> bool:
    return type(env).__module__.startswith(package)


def _holds(function: Any, env: Any) -> bool:
    return any(held is env for held in inspect.getclosurevars(function).nonlocals.values())
