"""On-policy states with their rewards and returns, on which weights are fitted."""

import math
from dataclasses import dataclass

import numpy as np

from sr.arrays import Array, States
from sr.protocols import Environment, Policy
from sr.rollouts import Progress, batch_width, horizon, visits
from sr.sampling import advance

TAIL = 1e-3  # the share of a truncated return that is left out


@dataclass
class Examples:
    """Whole episodes, gathered in batches.

    A truncated episode's returns are completed by a rollout from its last state: fitting only the
    episodes that ended would leave out the states that are far from an end. Once those rollouts
    have taken `budget` steps, later batches have returns of NaN.
    """

    env: Environment
    policy: Policy
    gamma: float
    time_limit: int
    budget: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._batches: list[tuple[States, Array, Array]] = []
        self._episodes = self._steps = 0
        self._width = batch_width(self.env.reset(1, self.rng))

    def gather(self, steps: int, progress: Progress) -> tuple[States, Array, Array]:
        """`steps` states, rewards and returns. Episodes from earlier calls are used again."""
        while self._steps < steps:
            progress(self._steps / steps)
            length = self._steps / self._episodes if self._episodes else self.time_limit
            wanted = math.ceil(1.02 * (steps - self._steps) / length)
            self._run(min(max(wanted, 8), self._width))
        states, rewards, returns = map(np.concatenate, zip(*self._batches, strict=True))
        kept = np.sort(self.rng.permutation(self._steps)[:steps])
        return states[kept], rewards[kept], returns[kept]

    def _run(self, count: int) -> None:
        starts = self.env.reset(count, self.rng)
        taken, cut, last = [], [], []
        for running, step, states in advance(
            self.env, self.policy, starts, self.time_limit, self.rng
        ):
            taken.append((running, step.states, step.rewards))
            if np.count_nonzero(step.truncated):
                cut.append(running[step.truncated])
                last.append(states[step.truncated])

        future = np.full(count, 0.0 if self.budget > 0 else np.nan)
        if cut and self.budget > 0:
            future[np.concatenate(cut)] = self._rest(np.concatenate(last))
        returns = []
        for running, _, rewards in reversed(taken):
            returns.append(rewards + self.gamma * future[running])
            future[running] = returns[-1]
        _, seen, rewards = map(np.concatenate, zip(*taken, strict=True))
        self._batches.append((seen, rewards, np.concatenate(returns[::-1])))
        self._episodes, self._steps = self._episodes + count, self._steps + len(rewards)

    def _rest(self, states: States) -> Array:
        returns, weights = (
            np.zeros(len(states)),
            self.gamma ** np.arange(horizon(self.gamma, TAIL), dtype=np.float64),
        )
        for part in visits(self.env, self.policy, states, weights, self.gamma, self.rng):
            returns += np.bincount(part.episodes, part.weights * part.rewards, len(states))
            self.budget -= len(part.rewards)
        return returns
