"""The step size of the TD learners, which is constant or falls."""

import numpy as np

from sr import checks
from sr.arrays import Array


def checked_half_life(half_life: float | None) -> float | None:
    return None if half_life is None else checks.positive("half_life", half_life)


def step_sizes(alpha: float, half_life: float | None, steps: range) -> Array:
    """αₜ = α / (1 + t / half_life) for each t in `steps`, or α with no half-life."""
    if half_life is None:
        return np.full(len(steps), alpha)
    return alpha / (1.0 + np.arange(steps.start, steps.stop, dtype=np.float64) / half_life)
