"""Ground truth that owes nothing to the learners, and a learner's errors against it."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sr.arrays import Array, Flags, Indices, Matrix, States
from sr.envs.tabular import Tabular, exact_sr
from sr.protocols import Environment, Features, Learner, Policy
from sr.rewards import CHUNK, SmoothRewards, fit_rewards
from sr.sampling import TIME_LIMIT, Seed, Transitions, advance, observe, on_policy_states, sample

_TAIL = 1e-6  # rollouts stop when the discount falls below this
_LONGEST = 20_000  # steps that an undiscounted rollout may take
_FIT_STEPS = {True: 200_000, False: 50_000}  # by sparsity: a rarely active feature needs more


@dataclass(frozen=True)
class Returns:
    """Expected discounted sums from some states."""

    values: Array  # (states, 1 + r): the task's reward, then the others
    standard_error: Array  # the same shape; 0 where nothing is random
    successors: Matrix = None  # (states, n)


def monte_carlo(
    env: Environment,
    policy: Policy,
    states: States,
    gamma: float,
    rollouts: int = 32,
    seed: Seed = 0,
    other_rewards: Callable[[States], Array] | None = None,
    features: Features | None = None,
) -> Returns:
    """Average `rollouts` rollouts from each state, or just two if those agree exactly."""
    rng = np.random.default_rng(seed)
    horizon = _LONGEST if gamma == 1 else math.ceil(math.log(_TAIL, max(gamma, _TAIL)))
    samples: list[Array] = []
    successors: Matrix = 0
    while len(samples) < rollouts and not (len(samples) == 2 and (samples[0] == samples[1]).all()):
        total: Matrix = 0
        steps = enumerate(advance(env, policy, states, horizon, rng))
        while batch := list(itertools.islice(steps, max(4 * CHUNK // len(states), 1))):
            owners = np.concatenate([running for _, (running, _, _) in batch])
            weights = np.concatenate([np.full(len(step), gamma**t) for t, (_, step, _) in batch])
            visits = Transitions.join([step for _, (_, step, _) in batch])
            if gamma == 1 and visits.truncated.any():
                raise ValueError(f"gamma=1 needs episodes that end; one ran {_LONGEST:,} steps")
            layout = weights, owners, np.arange(len(owners) + 1)
            discounts = sparse.csc_array(layout, shape=(len(states), len(owners))).tocsr()
            total = total + discounts @ _all_rewards(visits.rewards, visits.states, other_rewards)
            if features is not None:
                successors = successors + discounts @ features(visits.states)
        samples.append(total)
    spread = np.std(samples, axis=0, ddof=1) if len(samples) > 1 else np.full_like(total, np.nan)
    mean_successors = successors / len(samples) if features is not None else None
    return Returns(np.mean(samples, axis=0), spread / math.sqrt(len(samples)), mean_successors)


def _all_rewards(task: Array, states: States, others: Callable[[States], Array] | None) -> Array:
    return task[:, None] if others is None else np.column_stack([task, others(states)])


@dataclass(frozen=True)
class Truth:
    """What a perfect SR would predict at held-out on-policy states."""

    states: States
    phi: Matrix
    returns: Returns
    weights: Array  # (n, 1 + r): R for the task's reward, then for the others
    other_rewards: SmoothRewards
    feature_floor: float  # the value error of a direct least-squares fit to returns

    @property
    def standard_error(self) -> float:
        """The RMS uncertainty of the task's true values."""
        return _rms(self.returns.standard_error[:, 0])

    def value_errors(self, predicted: Array) -> dict[str, float]:
        """`value_error` and `transfer_error` of predicted values, (states, 1 + r)."""
        true = self.returns.values
        return {
            "value_error": _rms(predicted[:, 0] - true[:, 0]),
            "transfer_error": _rms(predicted[:, 1:] - true[:, 1:]) / _rms(true[:, 1:]),
        }

    def errors(self, learner: Learner) -> dict[str, float]:
        """The value errors and `sr_error`. They are NaN or infinite after an overflow."""
        with np.errstate(all="ignore"):
            predicted = np.asarray(learner.values(self.phi, self.weights))
            distance = max(self._squared_distance(learner), 0.0)
            sr_error = math.sqrt(distance / self._squared_norm)
            return {**self.value_errors(predicted), "sr_error": sr_error}

    @cached_property
    def _squared_norm(self) -> float:
        successors = self.returns.successors
        return float(
            np.square(successors.data if sparse.issparse(successors) else successors).sum()
        )

    @cached_property
    def _multipliers(self) -> list[Matrix]:
        from sr.learners.inputs import Multiplier  # computing the truth need not wait for numba

        return [Multiplier(self.phi), Multiplier(self.returns.successors)]

    @cached_property
    def _pieces(self) -> list[tuple[Matrix, Indices, Array]]:
        """Φ, and Ψ's flat indices and values, for as many states at a time as stay in cache."""
        true, n = sparse.csr_array(self.returns.successors), self.phi.shape[1]
        size, pieces = max(2**17 // n, 16), []
        for first in range(0, true.shape[0], size):
            part = true[first : first + size].tocoo()
            places = part.row.astype(np.int64) * n + part.col
            pieces.append((self.phi[first : first + size], places, part.data))
        return pieces

    def _squared_distance(self, learner: Learner) -> float:
        """‖ΦΘ − Ψ‖², without a (states, n) array where the learner has factors."""
        if hasattr(learner, "factors"):
            (left, right), (phi, true) = learner.factors(), self._multipliers
            codes = phi @ left
            rest = codes @ (right.T @ right) - 2 * (true @ right)
            return float(np.vdot(codes, rest)) + self._squared_norm
        total = 0.0
        for phi, places, values in self._pieces:
            gap = np.array(learner.predict(phi), dtype=np.float64).ravel()
            gap[places] -= values
            total += float(gap @ gap)
        return total


def ground_truth(
    env: Environment,
    policy: Policy,
    features: Features,
    gamma: float,
    states: int = 1_000,
    rewards: int = 16,
    rollouts: int = 32,
    time_limit: int = TIME_LIMIT,
) -> Truth:
    """Exact for a `Tabular` environment and Monte Carlo for any other.

    The states and rewards depend on neither the features nor γ. Their seeds are spawned ones,
    which no integer seed equals.
    """
    state_seed, reward_seed, rollout_seed, fit_seed = np.random.SeedSequence(0).spawn(4)
    held_out = on_policy_states(env, policy, states, state_seed, time_limit)
    others = SmoothRewards(env, rewards, reward_seed)
    seen = observe(env, held_out)
    phi = features(seen)
    fit_steps = max(_FIT_STEPS[sparse.issparse(phi)], 4 * features.n_features)
    fit = sample(env, policy, fit_steps, fit_seed, time_limit)

    if isinstance(env, Tabular):
        every = np.arange(env.n_states)
        transitions, task = env.chain(policy)
        theta = exact_sr(transitions, gamma)
        values = theta @ _all_rewards(task, every, others)
        exact = values[held_out]
        returns = Returns(exact, np.zeros_like(exact), theta[held_out] @ features(every))
        fit_returns, complete = values[fit.states, 0], np.ones(len(fit), dtype=bool)
    else:
        returns = monte_carlo(
            env, policy, held_out, gamma, rollouts, rollout_seed, others, features
        )
        fit_returns, complete = _sampled_returns(fit, gamma)

    weights = fit_rewards(features, fit.states, _all_rewards(fit.rewards, fit.states, others))
    floor = math.nan
    if complete.any():
        best = fit_rewards(features, fit.states[complete], fit_returns[complete])
        floor = _rms(phi @ best - returns.values[:, 0])
    return Truth(seen, phi, returns, weights, others, floor)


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


def _rms(x: Array) -> float:
    return math.sqrt(np.mean(np.square(x)))
