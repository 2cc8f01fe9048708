"""What a ground truth will cost, before it is computed."""

import time

import numpy as np
from scipy import sparse

from sr.arrays import Matrix
from sr.envs.tabular import Tabular
from sr.held_out import fit_steps
from sr.protocols import Environment, Features, Policy
from sr.rollouts import horizon
from sr.sampling import TIME_LIMIT, advance

_PILOT_SECONDS = 0.05


def truth_bytes(phi: Matrix, states: int = 1_000, rewards: int = 16) -> int:
    """The peak memory of `ground_truth`, given the features `phi` of a few states."""
    n = phi.shape[1]
    row = 12 * phi.nnz / phi.shape[0] if sparse.issparse(phi) else 8 * n
    successors = min(8 * n, 300 * row)
    fit = fit_steps(phi) * (100 + 16 * rewards)
    return int(states * (row + 3 * successors) + 2 * 8192 * row + fit + 32 * n * (1 + rewards))


def truth_cost(
    env: Environment,
    policy: Policy,
    features: Features,
    gamma: float,
    states: int = 1_000,
    rewards: int = 16,
    rollouts: int = 32,
    time_limit: int = TIME_LIMIT,
) -> tuple[float, int]:
    """The seconds and peak bytes of `ground_truth` with these arguments, from a short pilot."""
    rng, started = np.random.default_rng(0), time.thread_time()
    steps = ends = 0
    for _, step, _ in advance(env, policy, env.reset(64, rng), horizon(gamma), rng):
        phi = features(step.states)
        steps, ends = steps + len(step), ends + int(step.terminated.sum())
        if time.thread_time() - started > _PILOT_SECONDS:
            break
    each = (time.thread_time() - started) / steps
    length = 0 if isinstance(env, Tabular) else min(steps / max(ends, 1e-9), horizon(gamma))
    seconds = each * (fit_steps(phi) + states * rollouts * length) / 4
    return seconds, truth_bytes(phi, states, rewards)
