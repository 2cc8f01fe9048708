"""The report's figures for one problem. Each is left out if its axes were not swept."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sweep.analysis.problem import DENSE, Problem
from sweep.analysis.statistics import mean_curves
from sweep.reporting.style import DENSE_STYLE, Plot, logarithmic, panels, series

_MOST_LINES = 7
ERROR_NAMES = {
    "value_error": "value error (RMS)",
    "transfer_error": "error on other rewards (relative)",
    "sr_error": "error in the SR (relative)",
}
_HEALTH_NAMES = {
    "orthogonality_error": "orthogonality error",
    "condition_number": "condition number",
    "discarded_energy": "discarded energy (share)",
}


CURVES = ["value_error", *_HEALTH_NAMES]


def plots(problem: Problem, curves: pd.DataFrame, portrait: str | None) -> Iterator[Plot]:
    drawn = [divergence_map(problem)]
    if problem.winner is not None:
        drawn = [
            learning_curves(problem, curves),
            error_against_rank(problem),
            sensitivity(problem),
            *drawn,
            other_axes(problem),
            error_against_cost(problem),
            svd_health(problem, curves),
            learned_against_true(problem, portrait),
        ]
    for plot in filter(None, drawn):
        if problem.narrowed_to and plot.name != "settings":
            plot.figure.suptitle(problem.narrowed_to, fontsize=9)
        yield plot


def _spread(rows: pd.DataFrame, most: int = _MOST_LINES) -> pd.DataFrame:
    """At most `most` rows, evenly picked, with the first and the last."""
    return rows.iloc[np.unique(np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int))]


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
    axes.set(xlabel="environment step", ylabel=(ERROR_NAMES | _HEALTH_NAMES)[metric])
    axes.set_xlim(left=0)
    axes.locator_params("x", nbins=5)
    logarithmic(axes, "y")


def learning_curves(problem: Problem, curves: pd.DataFrame) -> Plot:
    figure, (axes,) = panels(1, size=(7.0, 3.0))
    draw_curves(axes, curves, _spread(problem.best_of_each()), "value_error")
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
        for index, (family, rows) in enumerate(list(best.groupby("family"))[:_MOST_LINES]):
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


def sensitivity(problem: Problem) -> Plot | None:
    rows = problem.comparable
    swept = "alpha" if rows.alpha.nunique() > 1 else "lambda"
    shown = _spread(problem.best_of_each().dropna(subset=[swept, "lambda"]), 4)
    if rows[swept].nunique() < 2 or shown.empty:
        return None
    figure, grid = panels(len(shown), size=(2.6, 2.8))
    for axes, best in zip(grid, shown.itertuples(), strict=True):
        kin = rows[rows.family.eq(best.family) & (pd.isna(best.rank) or rows["rank"].eq(best.rank))]
        lines = list(kin.groupby("lambda")) if swept == "alpha" else [(None, kin)]
        for index, (lambda_, line) in enumerate(lines[:: -(-len(lines) // _MOST_LINES)]):
            line, look = line.sort_values(swept), series(index)
            label = None if lambda_ is None else f"λ={lambda_:g}"
            axes.errorbar(
                line[swept], line.value_error, _bars(line, "value_error"), label=label, **look
            )
            lost = line[swept][line.diverged > 0]
            top = {"transform": axes.get_xaxis_transform(), "color": look["color"]}
            axes.plot(lost, np.full(len(lost), 0.98 - 0.04 * index), "x", **top)
        title = best.family + ("" if pd.isna(best.rank) else f" rank={best.rank}")
        axes.set(xlabel="step size α" if swept == "alpha" else "trace decay λ", title=title)
        if axes is not grid[0]:
            axes.sharey(grid[0])
        if swept == "alpha":
            logarithmic(axes, "x", rows.alpha.dropna() if rows.alpha.nunique() < 6 else None)
    grid[0].autoscale(axis="y")
    grid[0].set_ylabel(ERROR_NAMES["value_error"])
    logarithmic(grid[0], "y")
    if swept == "alpha":
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right upper")
    caption = "Sensitivity, with 95% intervals. A cross marks a setting with a diverged seed."
    return Plot("sensitivity", caption, figure)


def divergence_map(problem: Problem) -> Plot | None:
    counts = problem.comparable.groupby(["lambda", "alpha"])[["diverged", "seeds"]].sum()
    if len(counts) < 2 and not counts.diverged.any():
        return None
    share = (counts.diverged / counts.seeds).unstack()
    figure, (axes,) = panels(1)
    image = axes.imshow(share, vmin=0, vmax=1, cmap="cividis", origin="lower", aspect="auto")
    for axis, values in ((axes.xaxis, share.columns), (axes.yaxis, share.index)):
        places = range(0, len(values), -(-len(values) // 7))
        axis.set_ticks(places, [f"{values[i]:.3g}" for i in places])
    if share.shape[1] <= 7 and share.shape[0] <= 10:
        for (lambda_, alpha), (lost, seeds) in counts.iterrows():
            place = share.columns.get_loc(alpha), share.index.get_loc(lambda_)
            colour = "black" if lost > seeds / 2 else "white"
            axes.text(*place, f"{lost}/{seeds}", ha="center", va="center", color=colour)
    axes.set(xlabel="step size α", ylabel="trace decay λ")
    figure.colorbar(image, label="share of trials diverged")
    return Plot("divergence", "Where learning is unstable, over all learners and ranks.", figure)


def other_axes(problem: Problem) -> Plot | None:
    rows = problem.contenders.drop_duplicates("setting").head(20).iloc[::-1]
    if len(rows) < 2:
        return None
    figure, (axes,) = panels(1, size=(8.0, 1.0 + 0.25 * len(rows)))
    bars = _bars(rows, "value_error")
    axes.errorbar(rows.value_error, rows.setting, xerr=bars, linestyle="", **series(0))
    axes.set(xlabel=ERROR_NAMES["value_error"], ylabel="setting", xlim=(0, None), ymargin=0.2)
    return Plot("settings", "The other swept settings, each with its best learner.", figure)


def error_against_cost(problem: Problem) -> Plot | None:
    best = problem.best_of_each()
    if len(best) < 2:
        return None
    costs = {"update_us": "learner CPU time a step (µs)", "memory_mb": "learner memory (MB)"}
    costs = {key: name for key, name in costs.items() if key in best}
    figure, grid = panels(len(costs), size=(3.8, 2.8))
    for axes, (key, name) in zip(grid, costs.items(), strict=True):
        for index, (family, rows) in enumerate(list(best.groupby("family"))[:_MOST_LINES]):
            look = _look(rows.iloc[0], index)
            axes.errorbar(
                rows[key], rows.value_error, _bars(rows, "value_error"), label=family, **look
            )
            for _, row in _spread(rows.dropna(subset=["rank", key])).iterrows():
                beside = {"xytext": (4, 4), "textcoords": "offset points", "fontsize": 7}
                axes.annotate(f"k={row['rank']}", (row[key], row.value_error), **beside)
        axes.set(
            xlabel=name, ylabel=ERROR_NAMES["value_error"], ylim=(0, 1.15 * axes.get_ylim()[1])
        )
        logarithmic(axes, "x")
    grid[0].legend()
    caption = (
        "Error against time and memory. With sparse features and modest n the dense learner is "
        "often the fastest; low rank pays in memory, at large n and with dense features."
    )
    return Plot("cost", caption, figure)


def svd_health(problem: Problem, curves: pd.DataFrame) -> Plot | None:
    best = problem.best_of_each()
    if not set(_HEALTH_NAMES) <= set(best) or (best := best.dropna(subset=[*_HEALTH_NAMES])).empty:
        return None
    figure, grid = panels(3, size=(3.3, 3.1))
    for axes, metric in zip(grid, _HEALTH_NAMES, strict=True):
        draw_curves(axes, curves, _spread(best), metric)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Plot("svd-health", "The health of the SVD over time, with 95% bands.", figure)


def learned_against_true(problem: Problem, text: str | None) -> Plot | None:
    if text is None:
        return None
    table = pd.read_csv(io.StringIO(text))
    names, gap = list(table.columns[:-2]), table.learned - table.true
    figure, grid = panels(3)
    scale = {"vmin": table.true.min(), "vmax": table.true.max(), "cmap": "viridis"}
    centred = {"vmin": -gap.abs().max(), "vmax": gap.abs().max(), "cmap": "PuOr"}
    shown = ("true value", table.true, scale), ("learned value", table.learned, scale)
    for axes, (name, values, colours) in zip(
        grid, (*shown, ("learned − true", gap, centred)), strict=True
    ):
        if len(names) == 1:
            axes.scatter(table[names[0]], values, s=8, color=series(0)["color"])
            axes.set(xlabel=names[0], ylabel=name)
            continue
        size = 8 if table[names[0]].nunique() > 40 else 50
        figure.colorbar(axes.scatter(*table[names].T.to_numpy(), size, values, lw=0, **colours))
        axes.set(xlabel=names[0], ylabel=names[1], title=name)
        axes.yaxis.set_inverted(names[1] == "row")
        axes.locator_params(integer=names[1] == "row")
    caption = f"True and learned values at the held-out states, for {problem.winner.label}, seed 0."
    return Plot("values", caption, figure)
