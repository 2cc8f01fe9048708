"""Ground truth at held-out states, from a simulator. It owes nothing to the learners."""

import math

import numpy as np
from scipy import sparse

from sr.arrays import Array, Flags, Matrix
from sr.envs.tabular import Tabular, exact_sr
from sr.errors import rms
from sr.protocols import Environment, Features, Policy
from sr.rewards import SmoothRewards, fit_rewards
from sr.rollouts import Progress, Returns, all_rewards, monte_carlo
from sr.sampling import TIME_LIMIT, Transitions, observe, on_policy_states, sample
from sr.truth import Truth

_FIT_STEPS = {True: 200_000, False: 50_000}  # by sparsity: a rarely active feature needs more


def fit_steps(phi: Matrix) -> int:
    """The steps on which reward weights are fitted, for features like `phi`."""
    return int(max(_FIT_STEPS[sparse.issparse(phi)], 4 * phi.shape[1]))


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

    The states and rewards depend on neither the features nor γ. Their seeds are spawned ones,
    which no integer seed equals. `progress` is told the share done now and then.
    """
    report = progress or (lambda share: None)
    state_seed, reward_seed, rollout_seed, fit_seed = np.random.SeedSequence(0).spawn(4)
    held_out = on_policy_states(env, policy, states, state_seed, time_limit)
    others = SmoothRewards(env, rewards, reward_seed)
    seen = observe(env, held_out)
    phi = features(seen)
    fit = sample(env, policy, fit_steps(phi), fit_seed, time_limit)
    report(0.1)

    if isinstance(env, Tabular):
        every = np.arange(env.n_states)
        transitions, task = env.chain(policy)
        theta = exact_sr(transitions, gamma)
        values = theta @ all_rewards(task, every, others)
        exact = values[held_out]
        paid = (policy.probabilities(every) * abs(env.rewards.T)).sum(axis=1)
        size = float((theta[held_out] @ paid).max())
        returns = Returns(exact, np.zeros_like(exact), theta[held_out] @ features(every), size)
        fit_returns, complete = values[fit.states, 0], np.ones(len(fit), dtype=bool)
    else:
        returns = monte_carlo(
            env,
            policy,
            held_out,
            gamma,
            rollouts,
            rollout_seed,
            others,
            features,
            lambda share: report(0.1 + 0.8 * share),
        )
        fit_returns, complete = _sampled_returns(fit, gamma)

    weights = fit_rewards(features, fit.states, all_rewards(fit.rewards, fit.states, others))
    floor = math.nan
    if complete.any():
        best = fit_rewards(features, fit.states[complete], fit_returns[complete])
        floor = rms(phi @ best - returns.values[:, 0])
    common = fit.rewards[: min(_FIT_STEPS.values())]  # the steps that all features share
    scale = max(returns.size, float(abs(common).max())) or 1.0
    report(1.0)
    return Truth(seen, phi, returns, weights, others, floor, scale)


def _sampled_returns(steps: Transitions, gamma: float) -> tuple[Array, Flags]:
    """Each step's return, and whether the time limit cut less than 1% of its weight."""
    returns, lost = np.empty(len(steps)), np.empty(len(steps))
    total, missing = 0.0, 1.0
    flags = zip(steps.rewards.tolist(), steps.terminated, steps.truncated, strict=True)
    for t, (reward, terminated, truncated) in reversed(list(enumerate(flags))):
        if terminated or truncated:
            total, missing = 0.0, 0.0 if terminated else 1.0
        returns[t] = total = reward + gamma * total
        lost[t] = missing = gamma * missing
    return returns, lost < 0.01
