"""Reward functions, and the weights R with which φ(s)ᵀR approximates them."""

from typing import Any

import numpy as np

from sr.arrays import Array, States
from sr.features import UnitCube
from sr.protocols import Environment, Features
from sr.regression import least_squares
from sr.sampling import Seed

_WAVES = 24
CHUNK = 8_192  # states whose rewards are computed at once


class SmoothRewards:
    """`count` random smooth functions of the state, with mean about 0 and variance about 1."""

    def __init__(self, env: Environment, count: int = 16, seed: Seed = 0) -> None:
        rng, self._unit = np.random.default_rng(seed), UnitCube(env)
        d = self._unit.dimensions
        self._frequencies = rng.normal(0.0, 6.0 / np.sqrt(d), (d, _WAVES)).astype(np.float32)
        self._phases = rng.uniform(0.0, 2 * np.pi, _WAVES).astype(np.float32)
        self._amplitudes = rng.normal(0.0, np.sqrt(2 / _WAVES), (count, _WAVES)).T.astype(
            np.float32
        )

    def __call__(self, states: States) -> Array:
        """(states, count)."""
        # In single precision, for which alone NumPy has a fast cosine.
        angles = self._unit(states).astype(np.float32) @ self._frequencies
        angles += self._phases
        return np.asarray(np.cos(angles, out=angles) @ self._amplitudes, dtype=np.float64)

    def get_state(self) -> dict[str, Any]:
        """What `from_state` needs: arrays and numbers, in nested dicts."""
        return vars(self) | {"_unit": vars(self._unit)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> SmoothRewards:
        rewards, unit = cls.__new__(cls), UnitCube.__new__(UnitCube)
        vars(unit).update({"_points": None} | state["_unit"])
        vars(rewards).update(state | {"_unit": unit})
        return rewards


def fit_rewards(features: Features, states: States, rewards: Array) -> Array:
    """The least-squares R, (n,) or (n, r), for rewards of shape (states,) or (states, r)."""
    targets = np.asarray(rewards, dtype=np.float64)
    if targets.ndim not in (1, 2) or not 0 < len(targets) == len(states):
        raise ValueError(f"rewards has shape {targets.shape}, for {len(states)} states")
    weights = least_squares(features, states, targets.reshape(len(targets), -1), lambda share: None)
    return weights[:, 0] if targets.ndim == 1 else weights
