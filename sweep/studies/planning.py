"""Dynamic programming on a model of an environment: what control is measured against."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

import sr
from sr.arrays import Array, Matrix, States
from sr.rollouts import horizon
from sr.sampling import step

_LATTICE = 81  # points a side


class Model:
    """Exact for finite states. Otherwise each action is tried once from each point of a lattice,
    and values are interpolated between the points.
    """

    def __init__(self, env: Any, gamma: float) -> None:
        self._env, self._gamma, self.is_exact = env, gamma, isinstance(env, sr.Tabular)
        self._sweeps = horizon(gamma, 1e-14 if self.is_exact else 1e-3)
        if self.is_exact:
            self.states: States = np.arange(env.n_states)
            moves = [sparse.csr_array(p * ~env.terminal) for p in env.transitions]
        else:
            corners = np.indices([_LATTICE] * len(env.low)).reshape(len(env.low), -1).T
            self.states = env.low + corners / (_LATTICE - 1) * np.subtract(env.high, env.low)
            moves, rng = [], np.random.default_rng(0)
            for action in range(env.n_actions):
                actions = np.full(len(corners), action)
                after, _, ended, _ = step(env, self.states.copy(), actions, rng)
                moves.append(sparse.diags_array(1.0 - ended) @ self.weights(after))
        self._moves = sparse.vstack(moves, "csr")

    def weights(self, states: States) -> Matrix:
        """Each state as a mixture of the model's, (states, S)."""
        if self.is_exact:
            return sr.OneHot(self._env)(states)
        low, high, d = self._env.low, self._env.high, states.shape[1]
        x = ((states - low) / np.subtract(high, low)).clip(0, 1 - 1e-12) * (_LATTICE - 1)
        corners = x.astype(int)[:, None] + np.indices([2] * d).reshape(d, -1).T
        shares = (1 - abs(corners - x[:, None])).prod(axis=2).ravel()
        columns = (corners @ _LATTICE ** np.arange(d)[::-1]).ravel()
        starts = np.arange(len(states) + 1) * 2**d
        return sparse.csr_array((shares, columns, starts), shape=(len(states), _LATTICE**d))

    def action_values(self, rewards: Array, policy: Any = None) -> Array:
        """Q = r + γPV, (A, S, r), for rewards (S, r): the policy's, or without one the optimal."""
        chances = policy and policy.probabilities(self.states).T[:, :, None]
        values = np.zeros(rewards.shape)
        for _ in range(self._sweeps):
            q: Array = rewards + self._gamma * (self._moves @ values).reshape(-1, *rewards.shape)
            values = (chances * q).sum(axis=0) if policy else q.max(axis=0)
        return q


class Greedy(sr.GPI):
    """Greedy on Q(s, ·) = φ(s)ᵀW, with W (n, A), and with ties broken as GPI breaks them."""

    def __init__(self, features: Callable[[States], Matrix], weights: Array) -> None:
        self._phi, self._table = features, np.ascontiguousarray(weights)

    def action_values(self, states: States) -> Array:
        return np.asarray(self._phi(states) @ self._table)
