"""What a ground truth will cost, before it is computed."""

import math

import numpy as np
from scipy import sparse

from sr import regression
from sr.arrays import Array, Matrix, keep_freed_memory
from sr.chance import is_deterministic
from sr.examples import TAIL
from sr.features import piece_size, row_bytes
from sr.held_out import fit_steps, is_exact, tail_budget
from sr.pilot import Pilot, fly, seconds_of
from sr.protocols import Environment, Features, Policy
from sr.rewards import SmoothRewards
from sr.rollouts import BLOCK, Tally, Visits, cohorts, horizon
from sr.sampling import TIME_LIMIT

_SPARSE = 20  # the cost of a multiplication by a sparse entry, in those of a dense product
_NEIGHBOURS = 3.5  # entries in a row of a sparse ΦᵀΦ, for each active feature
_REACHED = 50  # entries of a state's sparse successors, for each active feature


def _gram_shape(phi: Matrix) -> tuple[float, float, float]:
    """A state's active features, those in use at all, and the entries of ΦᵀΦ that are held."""
    method, n = regression.method_for(phi), phi.shape[1]
    if method == "thinned":
        phi = regression.thinned(phi, regression.negligible(phi))
    active = phi.size / phi.shape[0]
    if method == "passes":
        return active, regression.CHOSEN, regression.CHOSEN**2
    if not sparse.issparse(phi):
        return active, n, n**2
    used = min(0.7 * n, active * fit_steps(phi) / 8)
    return (
        active,
        used,
        used * (min(_NEIGHBOURS * active, used) if used > regression.DIRECT else used),
    )


def truth_bytes(phi: Matrix, states: int = 1_000, rewards: int = 16) -> int:
    """The memory that `ground_truth` adds at its peak, given the features `phi` of a few states."""
    n, row, columns = phi.shape[1], row_bytes(phi), rewards + 2
    _, used, entries = _gram_shape(phi)
    examples = fit_steps(phi) * (8 * columns + 60)
    fit = examples + 24 * entries + 8 * columns * (3 * n + 4 * used)
    if not sparse.issparse(phi):
        fit += 2 * 8 * regression.GRAM_ROWS * min(used, math.sqrt(entries))
    successors = states * (min(12 * n, _REACHED * row) if sparse.issparse(phi) else row)
    rollouts = successors * (2 if states > BLOCK else 1) + 40 * states * columns
    return int(30e6 + states * row + examples + max(fit, rollouts))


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
    """The CPU seconds and peak bytes of `ground_truth` with these arguments, from a short pilot."""
    keep_freed_memory()
    pilot = fly(env, policy, max(time_limit, horizon(gamma)))
    limit = int(min(time_limit, pilot.truncation, 1e6))
    phi = features(pilot.seen[:: math.ceil(len(pilot.seen) / 16)])
    making, summing = _visit_seconds(pilot, features, SmoothRewards(env, rewards), piece_size(phi))
    square = np.ones((192, 192))
    product = seconds_of(lambda: square @ square.copy()) / square.size / len(square)

    alive = pilot.survival(limit + horizon(gamma) + 1)
    episodes = fit_steps(phi) / alive[:limit].sum()
    seconds = (
        (states + episodes) * pilot.reset
        + 1.5 * pilot.seconds(states, alive[:limit], states)
        + 2 * pilot.seconds(episodes / 2, alive[:limit], pilot.width)
        + _fit_seconds(phi, rewards + 2, making, product)
    )
    memory = truth_bytes(phi, states, rewards)
    if is_exact(env):
        size = env.n_states
        return seconds + (20 if gamma == 1 else 2) * product * size**3, memory + 56 * size**2

    if (cut := episodes * alive[limit]) > 0:
        rest = alive[limit : limit + horizon(gamma, TAIL)] / alive[limit]
        cut = min(cut, tail_budget(gamma, states, rollouts) / rest.sum())
        seconds += 2 * pilot.seconds(cut / 2, rest, pilot.width)
    # A held-out state is met at any age below the limit, so it tends to be in a long episode.
    total = np.append(0.0, alive.cumsum())
    ahead = (total[limit:] - total[:-limit]) / total[limit]
    certain = is_deterministic(env, policy, env.reset(2, np.random.default_rng(0)), 8)
    if certain:
        seconds += 2.5 * pilot.seconds(states, ahead[: horizon(gamma)], min(pilot.width, BLOCK))
    return seconds + _rollout_seconds(
        pilot, ahead, summing, gamma, states, 1 if certain else rollouts
    ), memory


def _rollout_seconds(
    pilot: Pilot, alive: Array, summing: float, gamma: float, states: int, rollouts: int
) -> float:
    return sum(
        pilot.seconds(states * count, alive[:length], min(pilot.width, BLOCK * count))
        + states * count * float(alive[:length].sum()) * summing
        for count, length in cohorts(gamma, rollouts)
    )


def _visit_seconds(
    pilot: Pilot, features: Features, others: SmoothRewards, piece: int
) -> tuple[float, float]:
    """To make one state's features, and to add all of one visit to the sums."""
    few = pilot.seen[:8]
    count = int(np.clip(0.04 / seconds_of(lambda: features(few)) * len(few), 8, min(piece, 8_192)))
    seen = pilot.seen[np.arange(count) % len(pilot.seen)]
    tally, ones = Tally(seen[:2], others, features), np.ones(count)
    part, sums = Visits(np.arange(count) % 2, ones, seen, ones, 1), np.zeros((2, tally.columns))
    return seconds_of(lambda: features(seen)) / count, seconds_of(
        lambda: tally.add(part, sums)
    ) / count


def _fit_seconds(phi: Matrix, columns: int, making: float, product: float) -> float:
    """`making` is the seconds for a state's features, and `product` for one multiplication."""
    method, rows, n = regression.method_for(phi), fit_steps(phi), phi.shape[1]
    active, used, entries = _gram_shape(phi)
    each = _SPARSE if sparse.issparse(phi) or method == "thinned" else 1
    passes, work = 1, rows * 40.0 * columns  # the rewards, and copies of them
    if method == "passes":
        passes = 2 + regression.iterations(rows * active, method)
        work += rows * (used**2 / 2 + passes * 3 * each * active * columns)
    elif each == 1:
        work += rows * n**2 / 2
    else:
        work += rows * (5 * each * active * (active + columns / 4) + 20 * n * (method == "thinned"))
    if used <= regression.DIRECT:
        work += used**3
    else:
        work += regression.iterations(entries, method) * columns * each * (entries / 2 + 8 * used)
    return float(passes * rows * making + work * product)
