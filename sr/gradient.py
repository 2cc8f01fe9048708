"""How values change with a policy parameter w: dV/dw = γΘ (dP/dw) V.

That is the value of the reward g(s) = Σₐ dπ(a|s)/dw · (r(s, a) + γE[V(s′) | s, a]).
"""

from collections.abc import Callable

import numpy as np

from sr.arrays import Array, States
from sr.envs.tabular import Tabular, exact_sr
from sr.protocols import Environment, Features, Learner, Policy
from sr.rewards import fit_rewards
from sr.sampling import Seed, branch, observe, step


def exact_gradient(env: Tabular, policy: Policy, derivative: Array, gamma: float) -> Array:
    """dV/dw in every state, given dπ(a|s)/dw of shape (S, A)."""
    transitions, rewards = env.chain(policy)
    theta = exact_sr(transitions, gamma)
    d_transitions, d_rewards = env.mix(derivative)
    return theta @ (d_rewards + gamma * d_transitions @ (theta @ rewards))


def gradient_rewards(
    learner: Learner,
    weights: Array,
    env: Environment,
    features: Features,
    derivative: Callable[[States], Array],
    states: States,
    gamma: float,
    seed: Seed = 0,
) -> Array:
    """Weights G, fitted on `states`, such that `learner.values(phi, G)` estimates dV/dw.

    `weights` is the task's R, and `derivative(states)` is dπ(a|s)/dw, (states, A).
    """
    rng, seen = np.random.default_rng(seed), observe(env, states)
    action_values = np.empty((len(states), env.n_actions))
    for action in range(env.n_actions):
        after, returns, ended, _ = step(env, branch(states), np.full(len(states), action), rng)
        if not ended.all():  # a truncated episode still has a future
            phi = features(observe(env, after)[~ended])
            returns[~ended] += gamma * learner.values(phi, weights)
        action_values[:, action] = returns
    return fit_rewards(features, seen, (derivative(seen) * action_values).sum(axis=1))
