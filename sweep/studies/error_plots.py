"""Errors against the step and against the rank, for the studies that run a sweep."""

from typing import Any

import numpy as np
import pandas as pd

from sweep.analysis.problem import DENSE, Problem
from sweep.analysis.statistics import mean_curves
from sweep.model.metrics import METRICS
from sweep.studies.style import DENSE_STYLE, Plot, logarithmic, panels, series

ERROR_NAMES = {
    "value_error": "value error (RMS)",
    "transfer_error": "error on other rewards (relative)",
    "sr_error": "error in the SR (relative)",
}


def _look(row: Any, index: int) -> dict[str, Any]:
    return {**series(index), **(DENSE_STYLE if row.target == DENSE else {})}


def _bars(rows: pd.DataFrame, metric: str) -> Any:
    return (rows[f"{metric}_high"] - rows[metric]).fillna(0.0)


def draw_curves(axes: Any, curves: pd.DataFrame, rows: pd.DataFrame, metric: str) -> None:
    """Each row's mean over seeds against the step, with a 95% band."""
    for index, row in enumerate(rows.itertuples()):
        points = mean_curves(curves[curves.config == row.Index], metric).set_index("step")
        mean, half, look = points["mean"], points.high - points["mean"], _look(row, index)
        axes.plot(mean.index, mean, label=row.label, markevery=0.2, **look)
        low = np.maximum(mean - half, mean / 10)  # a wide band must not swallow a log axis
        axes.fill_between(mean.index, low, mean + half, color=look["color"], alpha=0.2, linewidth=0)
    axes.set(xlabel="environment step", ylabel=ERROR_NAMES.get(metric, METRICS[metric].label))
    axes.set_xlim(left=0)
    axes.locator_params("x", nbins=5)
    logarithmic(axes, "y")


def learning_curves(problem: Problem, curves: pd.DataFrame) -> Plot:
    figure, (axes,) = panels(1, size=(7.0, 3.0))
    draw_curves(axes, curves, problem.best_of_each(), "value_error")
    figure.legend(loc="outside right upper")
    caption = "Learning curves: each learner and rank at its best α and λ, with 95% bands."
    return Plot("learning-curves", caption, figure)


def error_against_rank(problem: Problem) -> Plot | None:
    ranks = problem.best_of_each()["rank"].dropna()
    if ranks.empty or (len(ranks) < 2 and problem.baseline(DENSE) is None):
        return None
    figure, grid = panels(3)
    for axes, (metric, name) in zip(grid, ERROR_NAMES.items(), strict=True):
        best = problem.best_of_each(metric).dropna(subset="rank")
        for index, (family, rows) in enumerate(best.groupby("family")):
            points = rows["rank"].astype(float), rows[metric], _bars(rows, metric)
            axes.errorbar(*points, label=family, capsize=2, **series(index))
        if (dense := problem.baseline(DENSE, metric)) is not None:
            axes.axhline(dense[metric], label="dense", **DENSE_STYLE)
            if dense.seeds > 1:
                axes.axhspan(
                    *dense[[f"{metric}_low", f"{metric}_high"]], color="black", alpha=0.1, lw=0
                )
        if metric == "value_error" and pd.notna(floor := problem.winner.get("feature_floor")):
            axes.axhline(floor, color="grey", linestyle=":", label="best the features allow")
        axes.set(xlabel="rank", ylabel=name, ylim=(0, None))
        logarithmic(axes, "x", ranks)
    grid[0].legend()
    caption = "Error against rank, each point at its own best α and λ, with 95% intervals."
    return Plot("rank", caption, figure)
