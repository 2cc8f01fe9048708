"""Means over seeds, and their intervals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sweep.analysis.table import AXES
from sweep.model.metrics import ERRORS


def half_width(deviation: Any, count: Any) -> Any:
    """Of the 95% Student's t interval for a mean, given the sample SD. NaN for a single value."""
    count = np.asarray(count, dtype=float)
    return stdtrit(np.where(count > 1, count - 1, np.nan), 0.975) * deviation / np.sqrt(count)


def measured_columns(trials: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys([*ERRORS, *trials.attrs["metrics"]]))


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """One row a configuration, with its settings.

    One diverged seed leaves a configuration with no mean errors. Failed trials are not results,
    and are only counted.
    """
    settings = [name for name in trials.attrs["settings"] if not name.endswith("._target_")]
    results = trials[trials.outcome != "failed"]
    groups = results.config
    numbers = results.reindex(columns=measured_columns(trials)).astype(float).groupby(groups)
    examples = results.drop_duplicates("config").set_index("config").sort_index()
    table = examples[["problem", "context", *AXES]].assign(
        seeds=numbers.size(),
        diverged=(results.outcome == "diverged").groupby(groups).sum().astype(int),
        failed=(trials.outcome == "failed").groupby(trials.config).sum().reindex(examples.index),
    )
    table = table.join(numbers.mean())
    for error in ERRORS:
        table[error] = table[error].where(table.diverged == 0)
        half = half_width(numbers[error].std(), table.seeds)
        table[f"{error}_low"], table[f"{error}_high"] = table[error] - half, table[error] + half
    if "data" in examples:  # without a reward, every value is 0 and every learner perfect
        unrewarded = examples.data.notna() & examples.reindex(columns=["data.reward"]).isna().all(
            axis=1
        )
        table.loc[unrewarded, table.filter(regex="^value_error").columns] = np.nan
    table["diverged_reason"] = results.diverged_reason.groupby(groups).first()
    return table.join(examples[[*settings, "stale", "description"]])


def mean_curves(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """`config`, `step`, `mean`, `low` and `high`, from rows of `config`, `run_id` and `step`.

    Points are matched by their place in the curve, because a recording's folds differ in length.
    """
    points = curves.dropna(subset=metric).sort_values("step", kind="stable")
    groups = points.groupby([points.config, points.groupby("run_id").cumcount()])
    mean, half = groups[metric].mean(), half_width(groups[metric].std(), groups.size())
    step = groups.step.mean().round().astype(int)
    table = pd.DataFrame({"step": step, "mean": mean, "low": mean - half, "high": mean + half})
    return table.reset_index(level=0).reset_index(drop=True)
