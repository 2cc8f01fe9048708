"""Expected discounted sums, by Monte Carlo.

Every rollout from a state covers the steps that carry most of the weight. From there on half of
them stop each time the discount halves, and the rest count for more, which leaves no bias.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sr import checks
from sr.arrays import Array, Indices, Matrix, States, keep_freed_memory
from sr.chance import is_deterministic
from sr.features import piece_size
from sr.protocols import Environment, Features, Policy
from sr.sampling import Seed, advance, observe

LONGEST = 20_000  # steps that an undiscounted rollout may take
_TAIL = 1e-6  # the last rollouts stop when the discount falls below this
_THIN = 1 / 32  # and the first ones here
_MOST_DENSE = 4e6  # entries, up to which sparse features are summed in a dense array
BLOCK = 1_024  # states whose sums are held at a time
_VISITS = 32_768  # that are summed at a time

Progress = Callable[[float], None]
"""Is told the share of the work that is done."""
OtherRewards = Callable[[States], Array]


@dataclass(frozen=True)
class Returns:
    """Expected discounted sums from some states."""

    values: Array  # (states, 1 + r): the task's reward, then the others
    standard_error: Array  # the same shape; 0 only where nothing is random
    successors: Matrix = None  # (states, n)
    size: float = 0.0  # the larger of the largest |r| and the largest expected Σγᵗ|r| of the task


def horizon(gamma: float, tail: float = _TAIL) -> int:
    """The steps until the discount falls below `tail`."""
    return LONGEST if gamma == 1 else math.ceil(math.log(tail, max(gamma, tail)))


def cohorts(gamma: float, rollouts: int) -> list[tuple[int, int]]:
    """How many of a state's rollouts stop after how many steps. Each cohort has a variance."""
    plan, tail = [], _THIN
    while rollouts >= 4 and horizon(gamma, tail) < horizon(gamma):
        plan.append((rollouts // 2, horizon(gamma, tail)))
        rollouts, tail = rollouts - rollouts // 2, tail / 2
    return [*plan, (rollouts, horizon(gamma))]


def batch_width(states: States) -> int:
    """Episodes to run side by side. Simulators that are objects gain nothing from many."""
    return 256 if states.dtype.hasobject else 4_096


def all_rewards(task: Array, states: States, others: OtherRewards | None) -> Array:
    return task[:, None] if others is None else np.column_stack([task, others(states)])


@dataclass(frozen=True)
class Visits:
    """Some steps of a batch of rollouts, in the order of time."""

    episodes: Indices
    weights: Array
    states: States
    rewards: Array
    time: int  # the steps that the batch has taken so far


def visits(
    env: Environment,
    policy: Policy,
    states: States,
    weights: Array,
    gamma: float,
    rng: np.random.Generator,
) -> Iterator[Visits]:
    """Roll out from each state, one step for each of `weights`.

    Learners bootstrap through truncation, so what they estimate goes on beyond it, as these do.
    """
    held: list[tuple[Indices, States, Array]] = []
    count = time = 0

    def gathered() -> Visits:
        episodes, seen, rewards = map(np.concatenate, zip(*held, strict=True))
        each = weights[time - len(held) : time].repeat([len(x[0]) for x in held])
        return Visits(episodes, each, seen, rewards, time)

    for running, step, _ in advance(env, policy, states, len(weights), rng, endless=True):
        held.append((running, step.states, step.rewards))
        count, time = count + len(running), time + 1
        if gamma == 1 and time == len(weights) and step.truncated.any():
            raise ValueError(f"gamma=1 needs episodes that end; one ran {LONGEST:,} steps")
        if count >= _VISITS or len(held) >= 1_024:
            yield gathered()
            held, count = [], 0
    if held:
        yield gathered()


class Tally:
    """Running sums over the rollouts from some states."""

    def __init__(
        self, seen: States, other_rewards: OtherRewards | None, features: Features | None
    ) -> None:
        self._others, self._features, self._count = other_rewards, features, len(seen)
        self.columns = all_rewards(np.zeros(1), seen[:1], other_rewards).shape[1]
        self.sizes, self.largest = np.zeros(len(seen)), 0.0
        if features is not None:
            phi, shape = features(seen[:1]), (len(seen), features.n_features)
            self._sparse, self._piece = sparse.issparse(phi), piece_size(phi)
            large = self._sparse and math.prod(shape) > _MOST_DENSE
            self._successors = sparse.csr_array(shape) if large else np.zeros(shape)

    def successors(self) -> Matrix:
        """Sparse if the features are; None without features."""
        if self._features is None:
            return None
        return sparse.csr_array(self._successors) if self._sparse else self._successors

    def add(self, part: Visits, sums: Array) -> None:
        """Add rewards to `sums`, which has a row for each episode: all states, again and again."""
        owners, paid = part.episodes % self._count, abs(part.rewards)
        self.sizes += np.bincount(owners, part.weights * paid, self._count)
        self.largest = max(self.largest, float(paid.max()))
        sums[:, 0] += np.bincount(part.episodes, part.weights * part.rewards, len(sums))
        if self._others is not None:
            sums[:, 1:] += _summing(part.episodes, part.weights, len(sums)) @ self._others(
                part.states
            )
        if self._features is not None:
            self._add_features(self._features, owners, part)

    def _add_features(self, features: Features, owners: Indices, part: Visits) -> None:
        order = np.argsort(owners.astype(np.int16), kind="stable")
        for first in range(0, len(order), self._piece):
            piece = order[first : first + self._piece]
            rows, weights = owners[piece], part.weights[piece]
            phi = features(part.states.take(piece, axis=0))
            if not self._sparse:  # sorted, a piece touches few rows
                low, high = rows[0], rows[-1] + 1
                self._successors[low:high] += _summing(rows - low, weights, high - low) @ phi
            elif sparse.issparse(self._successors):
                self._successors += _summing(rows, weights, self._count).tocsr() @ phi
            else:  # several times faster than the sparse product and sum
                phi = phi.tocsr()
                active = np.diff(phi.indptr)
                places = (rows * phi.shape[1]).repeat(active) + phi.indices
                np.add.at(self._successors.ravel(), places, weights.repeat(active) * phi.data)


def _summing(rows: Indices, weights: Array, count: int) -> Matrix:
    """The matrix that adds each term, with its weight, to its row of `count` sums."""
    layout = weights, rows.astype(np.int32), np.arange(len(rows) + 1, dtype=np.int32)
    return sparse.csc_array(layout, shape=(count, len(rows)))


def monte_carlo(
    env: Environment,
    policy: Policy,
    states: States,
    gamma: float,
    rollouts: int = 32,
    seed: Seed = 0,
    other_rewards: OtherRewards | None = None,
    features: Features | None = None,
    progress: Progress | None = None,
) -> Returns:
    """Average `rollouts` rollouts from each state, or take one if nothing is left to chance."""
    gamma, rollouts = checks.fraction("gamma", gamma), checks.count("rollouts", rollouts)
    rng, states = np.random.default_rng(seed), np.asarray(states)
    keep_freed_memory()
    size = min(batch_width(states), BLOCK)
    blocks = [states[first : first + size] for first in range(0, len(states), size)]
    certain = all(is_deterministic(env, policy, block, horizon(gamma)) for block in blocks)
    plan = cohorts(gamma, 1 if certain else rollouts)
    times = np.arange(horizon(gamma))
    weights = gamma**times / sum(count * (times < length) for count, length in plan)
    work, done = len(states) * sum(count * length for count, length in plan), 0

    values, variances, successors, scale = [], [], [], 0.0
    for block in blocks:
        tally = Tally(observe(env, block), other_rewards, features)
        value, variance = np.zeros((2, len(block), tally.columns))
        for count, length in plan:
            moments, most = _Moments(), batch_width(states) // len(block)
            while copies := min(most, count - moments.count):
                starts = np.concatenate([block] * copies)
                sums = np.zeros((len(starts), tally.columns))
                for part in visits(env, policy, starts, weights[:length], gamma, rng):
                    tally.add(part, sums)
                    if progress is not None:
                        progress((done + len(starts) * part.time) / work)
                moments.add(sums.reshape(copies, *value.shape))
                done += len(starts) * length
            value += moments.total()
            variance += moments.variance_of_total()
        values.append(value)
        variances.append(variance)
        successors.append(tally.successors())
        scale = max(scale, tally.largest, float(tally.sizes.max()))

    means = np.concatenate(values)
    errors = np.zeros_like(means)
    if not certain:
        errors = _never_zero(np.sqrt(np.concatenate(variances)), means, scale, rollouts)
    return Returns(means, errors, _stacked(successors), scale)


class _Moments:
    """Of independent draws. They are taken about the first draw, so that little cancels."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, draws: Array) -> None:
        if not self.count:
            self._origin, self._sums = draws[0], np.zeros((2, *draws.shape[1:]))
        gaps = draws - self._origin
        self._sums += gaps.sum(axis=0), np.square(gaps).sum(axis=0)
        self.count += len(draws)

    def total(self) -> Array:
        return np.asarray(self.count * self._origin + self._sums[0])

    def variance_of_total(self) -> Array:
        spread = (self.count * self._sums[1] - self._sums[0] ** 2).clip(0.0)
        return np.asarray(spread / (self.count - 1) if self.count > 1 else spread * np.nan)


def _never_zero(errors: Array, means: Array, scale: float, rollouts: int) -> Array:
    """Standard errors that allow for an event too rare to have been seen.

    The states whose rollouts all agreed share the variance that there would be if one of those
    rollouts had differed by as much as a value can be.
    """
    sizes = np.append(scale, abs(means[:, 1:]).max(axis=0))
    quiet = errors <= 1e-12 * sizes
    unseen = np.where(sizes > 0, sizes, 1.0) / (rollouts * np.sqrt(quiet.sum(axis=0).clip(1)))
    return np.where(quiet, unseen, errors)


def _stacked(blocks: list[Matrix]) -> Matrix:
    if blocks[0] is None or len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)
