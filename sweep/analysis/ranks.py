"""The smallest rank that comes within the tolerance of the dense learner."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sweep.analysis import pairing
from sweep.analysis.problem import DENSE, Problem

_UNLEARNED = 0.9
_MOST_CHECKED = 3  # undecided ranks that are given fresh seeds


class Evidence(NamedTuple):
    """A rank's paired gap to the dense learner, with its 95% interval, as log ratios."""

    rank: int
    gap: float
    low: float
    high: float
    seeds: int
    fresh: int  # how many of the seeds
    diverged: bool = False  # on a fresh seed, which a smaller α might not


class Claim(NamedTuple):
    enough: Evidence | None  # the smallest rank that is shown to be
    undecided: list[Evidence]  # smaller ones that are not shown to fall short
    rests_on: list[str]  # the configurations to check on fresh seeds


def claims(problem: Problem) -> dict[str, Claim]:
    """For the metric that ranks, and for other rewards. None without ranks and a dense learner."""
    if _listed_ranks(problem, problem.select).empty:
        return {}
    metrics = dict.fromkeys([problem.select, "transfer_error"])
    dense = {metric: problem.baseline(DENSE, metric) for metric in metrics}
    return {m: _claim(problem, m, row.name) for m, row in dense.items() if row is not None}


def dense_has_not_learned(problem: Problem) -> bool:
    """Then any rank is enough. Predicting zero scores 1 on these two metrics."""
    for metric in ("sr_error", "transfer_error"):
        dense = problem.baseline(DENSE, metric)
        if dense is None or dense[metric] < _UNLEARNED:
            return False
    return True


def _listed_ranks(problem: Problem, metric: str) -> pd.DataFrame:
    """A rank that was searched for is the best one, and says nothing of smaller ones."""
    rows = problem.best_of_each(metric).dropna(subset="rank")
    return rows.loc[[row for row in rows.index if "rank" not in problem.drawn(row)]]


def _claim(problem: Problem, metric: str, dense: str) -> Claim:
    limit, undecided, checked = np.log1p(problem.tolerance), list[Evidence](), []
    own, fresh = problem.errors(metric), pairing.by_seed(problem.fresh, metric)
    unsafe = set(problem.fresh.config[problem.fresh.outcome == "diverged"])

    def evidence(rank: Any, errors: pd.DataFrame, pair: list[str]) -> Evidence:
        row = pairing.gaps(errors.reindex(pair), dense).iloc[0]
        new = errors.reindex(pair).dropna(axis=1).columns.isin(fresh.columns).sum()
        return Evidence(int(rank), row.gap, row.low, row.high, int(row.pairs), int(new))

    for rank, rows in _listed_ranks(problem, metric).groupby("rank"):
        pair = [problem.best_among(rows, metric).name, dense]
        found = evidence(rank, own, pair)
        if found.low > limit:
            continue
        if found.high <= limit or len(undecided) < _MOST_CHECKED:
            checked += pair
        if pair[0] in unsafe:
            undecided.append(found._replace(diverged=True))
            continue
        # Both were picked on the sweep's own seeds, so fresh ones have the last word if they can.
        found = evidence(rank, fresh, pair)
        if not (found.high <= limit or found.low > limit):
            found = evidence(rank, own.reindex(pair).join(fresh), pair)
        if found.high <= limit:
            return Claim(found, undecided, checked)
        if not found.low > limit:
            undecided.append(found)
    return Claim(None, undecided, checked)
