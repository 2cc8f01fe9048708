"""Drawing that several studies share."""

from typing import Any

import pandas as pd

from sr.arrays import Array
from sweep.analysis.statistics import half_width
from sweep.studies.style import series


def over_seeds(rows: list[dict[str, Any]], keys: list[str], measure: str) -> pd.DataFrame:
    """Means for each combination of `keys`, with the 95% half-width of `measure` as `interval`.

    A seed that is not a number leaves its mean not a number.
    """
    groups = pd.DataFrame(rows).groupby(keys, sort=False)
    table = groups.mean(skipna=False)
    table["interval"] = half_width(groups[measure].std(skipna=False), groups.size())
    return table.reset_index()


def draw_bars(axes: Any, table: pd.DataFrame, names: str, measure: str, label: str) -> None:
    bars = table.interval.fillna(0)
    axes.barh(table[names], table[measure], xerr=bars, color=series(0)["color"])
    axes.set(xlabel=label, yinverted=True)


def draw_agreement(axes: Any, true: Array, learned: Array, labels: tuple[str, str]) -> None:
    step = max(true.size // 3000, 1)
    axes.scatter(
        true.ravel()[::step], learned.ravel()[::step], 4, series(0)["color"], lw=0, alpha=0.5
    )
    axes.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1)
    axes.set(xlabel=labels[0], ylabel=labels[1])
