"""Reward functions, and the weights R with which φ(s)ᵀR approximates them."""

from typing import Any

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix, States
from sr.features import UnitCube
from sr.protocols import Environment, Features
from sr.sampling import Seed

_WAVES = 24
_RIDGE = 1e-10  # of the mean |φᵢ|²: picks the minimum-norm fit when features are dependent
_DIRECT = 2_000  # with more sparse features than this in use, the fit is iterative
_TOLERANCE, _ITERATIONS = 1e-5, 300
CHUNK = 8_192  # states whose features are held at once


class SmoothRewards:
    """`count` random smooth functions of the state, with mean about 0 and variance about 1."""

    def __init__(self, env: Environment, count: int = 16, seed: Seed = 0) -> None:
        rng, self._unit = np.random.default_rng(seed), UnitCube(env)
        d = self._unit.dimensions
        self._frequencies = rng.normal(0.0, 6.0 / np.sqrt(d), (d, _WAVES))
        self._phases = rng.uniform(0.0, 2 * np.pi, _WAVES)
        self._amplitudes = rng.normal(0.0, np.sqrt(2 / _WAVES), (count, _WAVES)).T

    def __call__(self, states: States) -> Array:
        """(states, count)."""
        angles = (self._frequencies.T @ self._unit(states).T).astype(np.float32)
        angles += self._phases[:, None].astype(np.float32)
        waves = np.cos(angles, out=angles)  # NumPy vectorises the cosine in single precision only
        return np.asarray(waves.T.astype(np.float64) @ self._amplitudes)

    def get_state(self) -> dict[str, Any]:
        """What `from_state` needs: arrays and numbers, in nested dicts."""
        return vars(self) | {"_unit": vars(self._unit)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "SmoothRewards":
        rewards, unit = cls.__new__(cls), UnitCube.__new__(UnitCube)
        vars(unit).update({"_points": None} | state["_unit"])
        vars(rewards).update(state | {"_unit": unit})
        return rewards


def fit_rewards(features: Features, states: States, rewards: Array) -> Array:
    """The least-squares R, (n,) or (n, r), for rewards of shape (states,) or (states, r)."""
    gram: Matrix = 0
    moments: Matrix = 0
    for first in range(0, len(states), CHUNK):
        phi = features(states[first : first + CHUNK]).astype(np.float64, copy=False)
        gram, moments = gram + phi.T @ phi, moments + phi.T @ rewards[first : first + CHUNK]

    seen = np.flatnonzero(gram.diagonal())
    gram, weights = gram[seen][:, seen], np.zeros(moments.shape)
    if not sparse.issparse(gram) or len(seen) <= _DIRECT:
        ridge = _RIDGE * gram.diagonal().mean() * np.eye(len(seen))
        weights[seen] = np.linalg.solve(gram + ridge, moments[seen])
    else:
        weights[seen] = _conjugate_gradients(sparse.csr_array(gram), moments[seen])
    return weights


def _conjugate_gradients(gram: Matrix, moments: Array) -> Array:
    """All columns at once, which SciPy's solver cannot do. From 0 it tends to the minimum norm."""
    x, residual, direction = np.zeros_like(moments), moments.copy(), moments.copy()
    start = size = np.square(residual).sum(axis=0)
    for _ in range(_ITERATIONS):
        active = size > _TOLERANCE**2 * start
        if not active.any():
            break
        image = gram @ direction
        step = active * size / np.where(active, (direction * image).sum(axis=0), 1.0)
        x += step * direction
        residual -= step * image
        before, size = size, np.square(residual).sum(axis=0)
        direction = residual + size / np.where(active, before, np.inf) * direction
    return x
