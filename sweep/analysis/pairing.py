"""Comparing configurations on the seeds that they share.

Errors are positive and spread by factors, so comparisons are on their logarithms. `errors` is a
table with a row for each configuration and a column for each seed, and NaN where there is none.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sweep.analysis.statistics import half_width

_ROUNDING = 1e-300  # an error of exactly 0 has no logarithm
_FALSE_ALARMS = 0.04  # the share of equal configurations that are called worse


def by_seed(trials: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Of the configurations without a diverged seed."""
    unstable = trials.config[trials.outcome == "diverged"].unique()
    healthy = trials[(trials.outcome == "ok") & ~trials.config.isin(unstable)]
    return healthy.reindex(columns=["config", "seed", metric]).pivot(
        index="config", columns="seed", values=metric
    )


def gaps(errors: pd.DataFrame, reference: str) -> pd.DataFrame:
    """How far each row lies above `reference`, on their common seeds.

    `gap`, `low` and `high` are the mean log ratio and its 95% interval, `error` is its standard
    error, and `ratio` is the ratio of the mean errors.
    """
    values = errors.to_numpy(float).clip(_ROUNDING)
    base = values[errors.index.get_loc(reference)]
    logs = np.log(values) - np.log(base)
    common = ~np.isnan(logs)
    pairs = common.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        gap = np.nansum(logs, axis=1) / pairs
        deviation = np.sqrt(np.nansum((logs - gap[:, None]) ** 2, axis=1) / (pairs - 1))
        ratio = np.where(common, values, 0).sum(axis=1) / np.where(common, base, 0).sum(axis=1)
        half, error = half_width(deviation, pairs), deviation / np.sqrt(pairs)
    columns = {"gap": gap, "low": gap - half, "high": gap + half, "error": error, "ratio": ratio}
    return pd.DataFrame({**columns, "pairs": pairs}, errors.index)


def leader(errors: pd.DataFrame) -> str:
    """The lowest mean error, which must not be owed to having fewer or other seeds.

    One with fewer seeds takes the lead if it is lower on more than half of the leader's seeds, or
    is shown to be lower on those that it has.
    """
    counts, means = errors.count(axis=1), errors.mean(axis=1)
    most = counts.max()
    best = means[counts == most].idxmin()
    if counts.min() < most:
        against = gaps(errors, best)
        enough = (2 * against.pairs > most) | shown_above(-against.gap, against, len(errors) - 1)
        if len(ahead := against.ratio[enough & (against.ratio < 1)]):
            best = ahead.idxmin()
    return str(best)


def verdicts(against: pd.DataFrame, best: str, tolerance: float) -> pd.Series:
    """`best`, `tied`, `worse` or `undecided`, from the `gaps` to the best."""
    others = against.drop(best)
    # The best of several equals looks better than it is, and the more so the more there are.
    worse, rivals = pd.Series(False, others.index), len(others) + 1
    while 0 < (left := int((~worse).sum()) + worse.any()) < rivals:
        worse, rivals = shown_above(others.gap, others, left), left
    close = (others.high <= np.log1p(tolerance)) & (others.ratio <= 1 + tolerance)
    named = np.select([close, worse], ["tied", "worse"], "undecided")
    return pd.Series(named, others.index, dtype=object).reindex(against.index, fill_value="best")


def shown_above(gap: pd.Series, against: pd.DataFrame, rivals: int) -> pd.Series:
    needed = {n: _threshold(rivals, n - 1) if n > 1 else np.nan for n in against.pairs.unique()}
    return gap > against.pairs.map(needed) * against.error


@cache
def _threshold(rivals: int, freedom: int) -> float:
    """The t that a configuration seldom reaches against the luckiest of `rivals` equal ones."""
    rng, draws = np.random.default_rng(0), 40_000
    gap = ndtri(rng.random(draws) ** (1 / rivals)) - rng.normal(size=draws)
    t = gap / np.sqrt(2 * rng.chisquare(freedom, draws) / freedom)
    return float(np.quantile(t, 1 - _FALSE_ALARMS))
