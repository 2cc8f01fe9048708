"""From which step size a problem's learners are unstable."""

import numpy as np
import pandas as pd

from sweep.analysis.problem import Problem


def stability_limits(problem: Problem) -> dict[float, list[str]]:
    """Each α at which divergence starts, with where it does: each λ, and any axis that moves it."""
    rows = problem.configs.dropna(subset="alpha")
    if problem.scope.searched:
        return _among_draws(problem)
    limits: dict[float, list[str]] = {}
    shown = ["lambda"] * ("lambda" in problem.swept)
    for _, line in rows.groupby("lambda", dropna=False):
        limit = line.unstable_from.fillna(np.inf)
        keys = [key for key in problem.swept if key not in ("alpha", "lambda")]
        for key in reversed(list(keys)):
            rest = [other for other in keys if other != key]
            if limit.groupby(np.array(problem.described(rest, line.index))).nunique().max() == 1:
                keys = rest
        needs_learner = keys and "learner" in problem.swept  # or dense would have no name
        places = problem.described([*shown, *["learner"] * bool(needs_learner), *keys], line.index)
        for alpha, place in sorted(set(zip(limit, places, strict=True)), key=_natural):
            limits.setdefault(alpha, []).append(place)
    return {alpha: limits[alpha] for alpha in sorted(limits) if alpha < np.inf}


def _among_draws(problem: Problem) -> dict[float, list[str]]:
    """No two draws need share a line, so this is the lowest α for each choice of listed values."""
    rows = problem.configs[problem.configs.diverged > 0].dropna(subset="alpha").sort_values("alpha")
    unlisted = {"alpha", "learner", "rank", *problem.scope.searched}
    listed = [key for key in problem.swept if key not in unlisted]
    rows = rows[~pd.Index(problem.described(listed, rows.index)).duplicated()]
    limits: dict[float, list[str]] = {}
    places = problem.described(["lambda", "half_life", *listed], rows.index)
    for alpha, place in zip(rows.alpha, places, strict=True):
        limits.setdefault(alpha, []).append(place)
    return limits


def _natural(pair: tuple[float, str]) -> tuple[int, str]:
    return len(pair[1]), pair[1]
