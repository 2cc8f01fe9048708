"""Ground truth at held-out states, from a simulator. It owes nothing to the learners."""

import math
from typing import TypeGuard

import numpy as np
from scipy import sparse

from sr.arrays import Array, Indices, Matrix, States
from sr.envs.tabular import Tabular, exact_sr
from sr.examples import Examples
from sr.protocols import Environment, Features, Policy
from sr.regression import least_squares
from sr.rewards import SmoothRewards, fit_rewards
from sr.rollouts import Progress, Returns, all_rewards, cohorts, monte_carlo
from sr.sampling import TIME_LIMIT, observe, on_policy_states, step
from sr.truth import Truth, rms

_LEAST_FIT, _SPARSE_FIT, _MOST_FIT = 50_000, 200_000, 2_000_000  # steps


def fit_steps(phi: Matrix) -> int:
    """The steps on which weights are fitted: more for features that are rarely active."""
    least = _SPARSE_FIT if sparse.issparse(phi) else _LEAST_FIT
    return int(np.clip(4 * phi.shape[1], least, _MOST_FIT))


def tail_budget(gamma: float, states: int, rollouts: int) -> int:
    """The steps allowed for completing truncated episodes: about those of the rollouts."""
    return 2 * _SPARSE_FIT + states * sum(n * length for n, length in cohorts(gamma, rollouts))


def is_exact(env: Environment) -> TypeGuard[Tabular]:
    """Whether the environment has tables, and no subclass has made it depart from them."""
    if not isinstance(env, Tabular) or hasattr(env, "observe"):
        return False
    if type(env).step is Tabular.step:
        return True
    pairs = np.arange(max(env.n_actions * env.n_states, 10_000))
    states, actions = pairs % env.n_states, pairs // env.n_states % env.n_actions
    own = step(env, states.copy(), actions, np.random.default_rng(0))
    tabled = Tabular.step(env, states, actions, np.random.default_rng(0))
    return all(map(np.array_equal, own[:3], tabled, strict=True))


def ground_truth(
    env: Environment,
    policy: Policy,
    features: Features,
    gamma: float,
    states: int = 1_000,
    rewards: int = 16,
    rollouts: int = 32,
    time_limit: int = TIME_LIMIT,
    progress: Progress | None = None,
) -> Truth:
    """Exact for a `Tabular` environment and Monte Carlo for any other.

    Truncation decides which states are visited, but not their values. The states and rewards
    depend on neither the features nor γ. Their seeds are spawned ones, which no integer seed
    equals. `progress` is told the share done now and then.
    """

    def stage(start: float, end: float) -> Progress:
        return lambda share: None if progress is None else progress(start + (end - start) * share)

    state_seed, reward_seed, rollout_seed, fit_seed = np.random.SeedSequence(0).spawn(4)
    held_out = on_policy_states(env, policy, states, state_seed, time_limit)
    others = SmoothRewards(env, rewards, reward_seed)
    seen = observe(env, held_out)
    phi = features(seen)

    budget = 0 if is_exact(env) else tail_budget(gamma, states, rollouts)
    examples = Examples(env, policy, gamma, time_limit, budget, np.random.default_rng(fit_seed))
    common = examples.gather(_LEAST_FIT, stage(0.0, 0.03))[1]  # the same for all features
    visited, paid, sampled = examples.gather(fit_steps(phi), stage(0.03, 0.1))

    exact = _exact(env, policy, features, gamma, held_out, others) if is_exact(env) else None
    if exact is not None:
        sampled = exact[1][visited]
    targets = all_rewards(paid, visited, others)
    weights, best = _fitted(features, visited, targets, sampled, stage(0.1, 0.3))
    returns = (
        exact[0]
        if exact
        else monte_carlo(
            env, policy, held_out, gamma, rollouts, rollout_seed, others, features, stage(0.3, 0.99)
        )
    )
    if not math.isfinite(phi.sum() + returns.successors.sum()):
        raise ValueError("the features hold NaN or infinity")

    floor = rms(phi @ best - returns.values[:, 0])
    scale = max(returns.size, abs(common).max()) or abs(paid).max() or 1.0
    stage(0.0, 1.0)(1.0)
    return Truth(seen, phi, returns, weights, others, floor, float(scale))


def _fitted(
    features: Features, states: States, rewards: Array, returns: Array, tick: Progress
) -> tuple[Array, Array]:
    """The weights of the rewards, and of those returns that are known."""
    known = ~np.isnan(returns)
    if known.all():
        both = least_squares(features, states, np.column_stack([rewards, returns]), tick)
        return both[:, :-1].copy(), both[:, -1]
    weights = least_squares(features, states, rewards, tick)
    return weights, fit_rewards(features, states[known], returns[known])


def _exact(
    env: Tabular,
    policy: Policy,
    features: Features,
    gamma: float,
    held_out: Indices,
    others: SmoothRewards,
) -> tuple[Returns, Array]:
    """The returns of the held-out states, and the task's value in every state."""
    every = np.arange(env.n_states)
    transitions, task = env.chain(policy)
    theta = exact_sr(transitions, gamma)
    values, visits = theta @ all_rewards(task, every, others), theta[held_out]
    chances, sizes = policy.probabilities(every), abs(env.rewards.T)
    possible = (chances > 0) & (visits.max(axis=0) > 1e-12)[:, None]
    size = max((visits @ (chances * sizes).sum(axis=1)).max(), sizes[possible].max())
    exact = values[held_out]
    return Returns(exact, np.zeros_like(exact), visits @ features(every), float(size)), values[:, 0]
