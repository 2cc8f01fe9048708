"""Creating, reading, measuring and repairing the low-rank kernels' state."""

import math
from typing import Any

import numpy as np

from sr.arrays import Array
from sr.kernels.factors import HOT, VISITED, WORK, Factors
from sr.kernels.low_rank import BINS_PER_OCTAVE, DROPPED, RISK, RISK_LIMIT
from sr.kernels.low_rank import State as State
from sr.kernels.vectors import aligned_zeros

# The kernels work on squares, which resolve U = W/σ poorly below this share of σ₁. Weaker
# directions are carried, so predictions lose nothing, but they do not count as rank.
RESOLVED = 1e-5


def empty(n: int, k: int) -> State:
    """Θ = 0. V starts as any k orthonormal columns, so that no shape ever changes."""
    left, right = aligned_zeros(k + n, k), aligned_zeros(k + n, k)
    left[:k] = right[:k] = right[k : 2 * k] = np.eye(k)
    marks = np.array([k, 2 * k, 0])
    factors = Factors(left, right, np.arange(k, k + n), np.arange(-k, n), marks)
    return State(factors, np.zeros(k), np.array([0.0, 1.0]), np.zeros(40 * BINS_PER_OCTAVE, int))


def duplicate(state: State) -> State:
    """A copy that keeps the factors' alignment, and does not read their unvisited rows."""
    left, right, row, feature, marks = state.factors
    sides = aligned_zeros(*left.shape), aligned_zeros(*right.shape)
    for new, old in zip(sides, (left, right), strict=True):
        new[: marks[VISITED]] = old[: marks[VISITED]]
    factors = Factors(*sides, row.copy(), feature.copy(), marks.copy())
    return State(factors, state.energy.copy(), state.totals.copy(), state.latencies.copy())


def size(state: State) -> int:
    return sum(array.nbytes for array in state.factors)


def overflowed(state: State) -> bool:
    return math.isnan(state.energy[0])


def _visited_rows(state: State) -> Array:
    """Up-to-date copies of the visited rows of W and V, then a row of zeros for the rest."""
    k, (left, right, _, _, marks) = len(state.energy), state.factors
    hot, visited = int(marks[HOT]), int(marks[VISITED])
    both = np.empty((2, visited - k + 1, k))
    both[:, -1] = 0.0
    for rows, side in zip(both, (left, right), strict=True):
        rows[: hot - k] = side[k:hot]
        np.dot(side[hot:visited], side[:k], out=rows[hot - k : -1])
    return both


def in_feature_order(state: State) -> tuple[Array, Array]:
    """W and V, (n, k). They are NaN once the learner has overflowed."""
    k, row = len(state.energy), state.factors.row
    if overflowed(state):
        lost = np.full((len(row), k), np.nan)
        return lost, lost
    w, v = _visited_rows(state).take(row - k, axis=1, mode="clip")
    return w, v


def export(state: State) -> dict[str, Any]:
    w, v = in_feature_order(state)
    return {"left": w, "right": v, "energy": state.energy, "dropped": state.totals[DROPPED]}


def restore(state: State, saved: dict[str, Any]) -> None:
    """Fill an `empty` state with what `export` gave."""
    k, factors = len(state.energy), state.factors
    factors.left[k:], factors.right[k:] = saved["left"], saved["right"]
    factors.marks[VISITED] = len(factors.left)
    state.energy[:], state.totals[DROPPED] = saved["energy"], saved["dropped"]


def take_check(state: State) -> bool:
    """Whether the drift is due to be measured. Asking restarts the count."""
    due = state.totals[RISK] > RISK_LIMIT and not overflowed(state)
    if due:
        state.totals[RISK] = 1.0
    return bool(due)


def drift(state: State) -> float:
    """How far the factors are from what the kernels assume: VᵀV = I and WᵀW = Σ²."""
    w, v = _visited_rows(state)
    left = np.linalg.norm((w.T @ w - np.diag(state.energy)) / (state.energy[-1] or 1.0))
    return max(float(left), _off_identity(v.T @ v))


def orthogonalise(state: State) -> None:
    """Replace the factors with an exact SVD of their product."""
    w, v = _visited_rows(state)[:, :-1]
    v, triangle = np.linalg.qr(v)
    u, sigma, turn = np.linalg.svd(w @ triangle.T, full_matrices=False)
    k, (left, right, _, _, marks) = len(sigma), state.factors
    left[k : marks[VISITED]] = (u * sigma)[:, ::-1]
    right[k : marks[VISITED]] = (v @ turn.T)[:, ::-1]
    left[:k] = right[:k] = np.eye(k)
    marks[HOT], marks[WORK] = k, 0
    state.energy[:] = sigma[::-1] ** 2


def _off_identity(gram: Array) -> float:
    """‖gram − I‖. Overwrites `gram`."""
    gram.flat[:: len(gram) + 1] -= 1.0
    return math.sqrt(np.vdot(gram, gram))


def health(state: State) -> dict[str, float]:
    """The stability metrics. There are none before the first SVD update, or after overflow."""
    sigma, dropped = np.sqrt(state.energy), float(state.totals[DROPPED])
    if not sigma[-1] > 0:
        return {}
    first = int(sigma.searchsorted(RESOLVED * sigma[-1], "right"))
    kept, (w, v) = sigma[first:], _visited_rows(state)
    left = (w.T @ w)[first:, first:] / kept / kept[:, None]
    return {
        "orthogonality_error": max(_off_identity(left), _off_identity(v.T @ v)),
        "condition_number": kept[-1] / kept[0],
        "discarded_energy": dropped / (dropped + state.energy.sum()),
        "effective_rank": len(kept),
    }


def latency(state: State, updates_per_block: int) -> dict[str, float]:
    """The median and 99th percentile of an SVD update's wall time, to about 1%."""
    counts = state.latencies.cumsum()
    if counts[-1] == 0:
        return {}
    total = int(counts[-1])
    bins = counts.searchsorted([math.ceil(0.5 * total), math.ceil(0.99 * total)]).tolist()
    median, p99 = (2 ** ((i + 0.5) / BINS_PER_OCTAVE) / 1e3 / updates_per_block for i in bins)
    return {"svd_median_us": median, "svd_p99_us": p99}
