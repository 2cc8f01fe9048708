"""Finite problems, whose SR is known exactly."""

from collections.abc import Sequence

import numpy as np

from sr.arrays import Array, Flags, Indices
from sr.protocols import Policy
from sr.sampling import choose

Vector = Sequence[float]


class Tabular:
    """Any Markov chain or decision process on the states 0 … S − 1.

    `transitions` is P[s, s′], or P[a, s, s′] with actions. `rewards` is r[s] or r[a, s], paid on
    leaving s; the default is 1 in the last state that is not terminal. Entering one of the
    `terminal` states ends the episode. `start` weights the start states, by default evenly.
    """

    def __init__(
        self,
        transitions: Sequence[Vector] | Sequence[Sequence[Vector]] | Array,
        rewards: Vector | Sequence[Vector] | Array | None = None,
        terminal: Sequence[int] = (),
        start: Vector | Array | None = None,
    ) -> None:
        p = np.array(transitions, dtype=np.float64, ndmin=3)
        if p.ndim != 3 or p.shape[1] != p.shape[2]:
            raise ValueError(f"transitions has shape {p.shape}; expected (S, S) or (actions, S, S)")
        if not ((p >= 0).all() and np.allclose(p.sum(axis=2), 1.0, rtol=0, atol=1e-6)):
            raise ValueError("each row of transitions must be non-negative and sum to 1")
        self.n_actions, self.n_states = p.shape[:2]
        self.transitions: Array = p / p.sum(axis=2, keepdims=True)

        states = np.arange(self.n_states)
        self.terminal: Flags = np.isin(states, terminal)
        if self.terminal.all() or not np.isin(terminal, states).all():
            raise ValueError(f"terminal must list some, but not all, of 0 to {self.n_states - 1}")
        paid = np.asarray(states == states[~self.terminal][-1] if rewards is None else rewards)
        if paid.shape not in (states.shape, p.shape[:2]) or not np.isfinite(paid).all():
            raise ValueError(f"rewards must be finite, of shape {states.shape} or {p.shape[:2]}")
        self.rewards: Array = np.broadcast_to(paid.astype(np.float64), p.shape[:2])
        weights = np.asarray(~self.terminal if start is None else start, dtype=np.float64)
        if weights.shape != states.shape or not ((weights >= 0).all() and weights.sum() > 0):
            raise ValueError(f"start must hold {self.n_states} non-negative weights")
        self.start: Array = weights / weights.sum()

        # Each row's possible successors first, so that a step costs their number and not S.
        width = (p > 0).sum(axis=2).max()
        self._successors = np.argsort(p == 0, axis=2, kind="stable")[..., :width].copy()
        self._chances = np.take_along_axis(self.transitions, self._successors, axis=2)

    def reset(self, count: int, rng: np.random.Generator) -> Indices:
        return rng.choice(self.n_states, count, p=self.start)

    def step(
        self, states: Indices, actions: Indices, rng: np.random.Generator
    ) -> tuple[Indices, Array, Flags]:
        if self._successors.shape[2] > 1:
            which = choose(self._chances[actions, states], rng)
        else:  # the draw is made all the same: a seed's trajectory depends on it
            which = rng.random(len(states)).astype(np.int64)
        after = self._successors[actions, states, which]
        return after, self.rewards[actions, states], self.terminal[after]

    def mix(self, weights: Array) -> tuple[Array, Array]:
        """P and r averaged over actions with (S, A) `weights`; P loses what terminates."""
        p = np.einsum("sa,ast->st", weights, self.transitions) * ~self.terminal
        return p, np.einsum("sa,as->s", weights, self.rewards)

    def chain(self, policy: Policy) -> tuple[Array, Array]:
        """P and r under a policy."""
        return self.mix(policy.probabilities(np.arange(self.n_states)))


def exact_sr(transitions: Array, gamma: float) -> Array:
    """Θ = (I − γP)⁻¹."""
    if gamma == 1 and np.abs(np.linalg.eigvals(transitions)).max() > 1 - 1e-10:
        raise ValueError("gamma=1 needs episodes that end, and under this policy some never do")
    return np.asarray(np.linalg.inv(np.eye(len(transitions)) - gamma * transitions), np.float64)
