"""Means over seeds, their intervals, and paired comparisons."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

ERRORS = ("value_error", "value_error_auc", "transfer_error", "sr_error")
_DESCRIBING = ["problem", "context", "description", "learner", "rank", "lambda", "gamma", "alpha"]


def half_width(deviation: Any, count: Any) -> Any:
    """Of the 95% Student's t interval for a mean, given the sample SD. NaN for a single value."""
    count = np.asarray(count, dtype=float)
    return stdtrit(np.where(count > 1, count - 1, np.nan), 0.975) * deviation / np.sqrt(count)


def measured_columns(trials: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys([*ERRORS, *trials.attrs["metrics"]]))


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """One row a configuration, best first within each problem.

    One diverged seed leaves a configuration with no mean errors, and ranks it after all that have
    none. Failed trials are not results, and are left out.
    """
    measured = measured_columns(trials)
    results = trials[trials.outcome != "failed"]
    groups = results.config
    numbers = results.reindex(columns=measured).astype(float).groupby(groups)
    table = results.drop_duplicates("config").set_index("config")[_DESCRIBING].sort_index()
    table["seeds"] = numbers.size()
    table["diverged"] = (results.outcome == "diverged").groupby(groups).sum().astype(int)
    table = table.join(numbers.mean())
    for error in ERRORS:
        table[error] = table[error].where(table.diverged == 0)
        half = half_width(numbers[error].std(), table.seeds)
        table[f"{error}_low"], table[f"{error}_high"] = table[error] - half, table[error] + half
    order = table.assign(share=table.diverged / table.seeds)
    return table.loc[order.sort_values(["problem", "share", "value_error", "config"]).index]


def contenders(configs: pd.DataFrame) -> pd.DataFrame:
    """Those that may win: none diverged, and they do not owe a low mean to having fewer seeds."""
    healthy = configs[configs.diverged == 0]
    return healthy[healthy.seeds >= healthy.seeds.median()]


def tied_with(winner: str, trials: pd.DataFrame) -> list[str]:
    """The configurations whose 95% interval for the paired difference from `winner` holds 0."""
    errors = trials.pivot(index="seed", columns="config", values="value_error")
    gaps = errors.sub(errors[winner], axis=0).drop(columns=winner)
    return list(gaps.columns[gaps.mean().abs() <= half_width(gaps.std(), gaps.count())])
