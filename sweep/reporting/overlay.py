"""The curves that a report holds: as many as fit, and the most telling first."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sweep.analysis.statistics import mean_curves
from sweep.reporting.prints import PRINTED
from sweep.reporting.sheet import Sheet, leaders

Reader = Callable[[pd.DataFrame, Sequence[str]], pd.DataFrame]

_POINTS = 50  # of one curve
_KEPT, _READ = 230_000, 4_000_000  # points in the page, and stored ones behind them
_AT_ONCE = 200_000
_COLUMNS = {"config": str, "metric": str, "step": int, "mean": float, "half": float}


def gather(sheet: Sheet, trials: pd.DataFrame, read: Reader, requests: float) -> pd.DataFrame:
    """`config`, `metric` (an id), `step`, `mean` and `half`.

    `read` gives some trials' curves, and is asked for at most `requests` beyond the figures' own.
    """
    trials = trials[trials.outcome != "failed"]
    # A diverged trial's last point is a ceiling, and from there on a mean would lack that seed.
    ends = trials.reindex(columns=["diverged_step"]).diverged_step.groupby(trials.config).min()
    pieces = [pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)]
    for key, wanted in _wanted(sheet, requests).groupby("key"):
        for _, batch in wanted.groupby(wanted.read.cumsum() // _AT_ONCE):
            own = trials.loc[trials.config.isin(batch.index), ["config", "run_id", key]]
            points = read(own, [key])
            points = points[~(points.step >= points.config.map(ends.astype(float)))]
            means = _thinned(mean_curves(points, key))
            means = means.assign(metric=sheet.measures[key].id, half=means.high - means["mean"])
            pieces.append(means[list(_COLUMNS)].astype(_COLUMNS))
    return pd.concat(pieces, ignore_index=True)


def _wanted(sheet: Sheet, requests: float) -> pd.DataFrame:
    """A row for each curve: the figures' own, then those of the metric that ranks, then others."""
    rows, first = sheet.rows, sheet.curve_of(sheet.scope.select)
    if rows.empty or not sheet.curved:
        return pd.DataFrame(columns=["key"])
    shown = rows.index.isin([key for part in sheet.parts[:PRINTED] for key in leaders(part).index])
    points = np.array([settings.get("evaluations", 20) for settings in sheet.settings])
    each = rows[["order", "seeds"]].assign(
        kept=np.minimum(points, _POINTS) + 3,  # a curve's brackets and number take room too
        read=points * rows.seeds,
        minor=rows.duplicated(["problem", "cell"]),
    )
    tiers = (
        each.assign(key=m.key, tier=np.where(shown, 0, 1 + (m != first)))[
            rows[m.id].notna() | (rows.lost > 0)
        ]
        for m in sheet.curved
    )
    curves = pd.concat(tiers).sort_values(["tier", "minor", "order"], kind="stable")
    fits = (curves[["kept", "read", "seeds"]].cumsum() <= [_KEPT, _READ, requests]).all(axis=1)
    return curves[fits | (curves.tier == 0)]


def _thinned(means: pd.DataFrame) -> pd.DataFrame:
    """Evenly, keeping the last point."""
    steps = means.groupby("config").step
    return means[steps.cumcount(ascending=False) % -(-steps.transform("size") // _POINTS) == 0]
