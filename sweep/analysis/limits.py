"""From which step size a problem's learners are unstable."""

import numpy as np

from sweep.analysis.problem import Problem


def stability_limits(problem: Problem) -> dict[float, list[str]]:
    """Each α at which divergence starts, with where it does: each λ, and any axis that moves it."""
    rows = problem.configs.dropna(subset="alpha")
    if problem.scope.searched:  # no two points need share a line
        first = rows[rows.diverged > 0].nsmallest(1, "alpha")
        return dict(
            zip(first.alpha, ([x] for x in problem.described(["lambda"], first.index)), strict=True)
        )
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


def _natural(pair: tuple[float, str]) -> tuple[int, str]:
    return len(pair[1]), pair[1]
