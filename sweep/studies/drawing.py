"""Drawing that several studies share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, PowerNorm

from sr import GridWorld
from sr.arrays import Array
from sweep.analysis.statistics import half_width
from sweep.model.plan import Plan
from sweep.reporting.style import series
from sweep.support.errors import BadInput
from sweep.trials.parts import build


def require_grid_worlds(plan: Plan) -> None:
    for config in {config.world_id: config for config in plan.configs}.values():
        settings = config.settings
        if not isinstance(build(settings, "env"), GridWorld):
            raise BadInput(f"env={settings['env']} is not allowed: this study needs a grid world.")
        if settings["features._target_"] != "sr.OneHot":
            raise BadInput(f"features={settings['features']} is not allowed here: use one_hot.")


def draw_map(axes: Any, env: GridWorld, values: Array, title: str, signed: bool = False) -> Any:
    """One number a cell, with the walls in grey."""
    top = np.abs(values).max()
    scale = Normalize(-top, top) if signed else PowerNorm(0.4, 0, top, clip=True)  # shows the tails
    axes.set(title=title, xticks=[], yticks=[], facecolor="0.55")
    axes.spines[:].set_visible(True)
    return axes.imshow(env.image(values), "PuOr" if signed else "viridis", scale)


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
