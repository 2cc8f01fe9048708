"""The step size of the TD learners, which is constant or falls."""

import numpy as np

from sr import checks
from sr.arrays import Array


def checked_half_life(half_life: float | None) -> float | None:
    return None if half_life is None else checks.positive("half_life", half_life)


def step_sizes(alpha: float, half_life: float | None, first: int, count: int) -> Array:
    """αₜ = α / (1 + t / half_life) for `count` steps from t = `first`, or α with no half-life."""
    if half_life is None:
        return np.full(count, alpha)
    return alpha / (1.0 + np.arange(first, first + count, dtype=np.float64) / half_life)
