"""Expected discounted sums, by Monte Carlo."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix, States
from sr.protocols import Environment, Features, Policy
from sr.rewards import CHUNK
from sr.sampling import Seed, Transitions, advance

_TAIL = 1e-6  # rollouts stop when the discount falls below this
_LONGEST = 20_000  # steps that an undiscounted rollout may take

Progress = Callable[[float], None]
"""Is told the share of the work that is done."""


def horizon(gamma: float) -> int:
    """The most steps that a rollout takes."""
    return _LONGEST if gamma == 1 else math.ceil(math.log(_TAIL, max(gamma, _TAIL)))


@dataclass(frozen=True)
class Returns:
    """Expected discounted sums from some states."""

    values: Array  # (states, 1 + r): the task's reward, then the others
    standard_error: Array  # the same shape; 0 where nothing is random
    successors: Matrix = None  # (states, n)
    size: float = 0.0  # the larger of the largest |r| and the largest expected Σγᵗ|r| of the task


def monte_carlo(
    env: Environment,
    policy: Policy,
    states: States,
    gamma: float,
    rollouts: int = 32,
    seed: Seed = 0,
    other_rewards: Callable[[States], Array] | None = None,
    features: Features | None = None,
    progress: Progress | None = None,
) -> Returns:
    """Average `rollouts` rollouts from each state, or just two if those agree exactly."""
    rng = np.random.default_rng(seed)
    samples: list[Array] = []
    successors: Matrix = 0
    sizes, largest = np.zeros(len(states)), 0.0
    while len(samples) < rollouts and not (len(samples) == 2 and (samples[0] == samples[1]).all()):
        total: Matrix = 0
        steps = enumerate(advance(env, policy, states, horizon(gamma), rng))
        while batch := list(itertools.islice(steps, max(4 * CHUNK // len(states), 1))):
            owners = np.concatenate([running for _, (running, _, _) in batch])
            weights = np.concatenate([np.full(len(step), gamma**t) for t, (_, step, _) in batch])
            visits = Transitions.join([step for _, (_, step, _) in batch])
            if gamma == 1 and visits.truncated.any():
                raise ValueError(f"gamma=1 needs episodes that end; one ran {_LONGEST:,} steps")
            layout = weights, owners, np.arange(len(owners) + 1)
            discounts = sparse.csc_array(layout, shape=(len(states), len(owners))).tocsr()
            total = total + discounts @ all_rewards(visits.rewards, visits.states, other_rewards)
            sizes += discounts @ abs(visits.rewards)
            largest = max(largest, abs(visits.rewards).max())
            if features is not None:
                successors = successors + discounts @ features(visits.states)
        samples.append(total)
        if progress is not None:
            progress(len(samples) / rollouts)
    spread = np.std(samples, axis=0, ddof=1) if len(samples) > 1 else np.full_like(total, np.nan)
    mean_successors = successors / len(samples) if features is not None else None
    size = float(max(largest, sizes.max() / len(samples)))
    return Returns(
        np.mean(samples, axis=0), spread / math.sqrt(len(samples)), mean_successors, size
    )


def all_rewards(task: Array, states: States, others: Callable[[States], Array] | None) -> Array:
    return task[:, None] if others is None else np.column_stack([task, others(states)])
