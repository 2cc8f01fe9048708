"""Which figures a sweep gets: they follow from the axes that it really swept."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sweep.model.metrics import METRICS
from sweep.model.settings import TUNED, short
from sweep.reporting import charts
from sweep.reporting.sheet import MOST_SERIES, Axis, Sheet, title_of

_COSTS = {"update_us": "time", "memory_mb": "memory"}
_MOST_LINES = 16  # of the stability map


class Figure(NamedTuple):
    name: str
    title: str
    caption: str
    spec: charts.Spec
    problems: list[int]  # those for which it has something to show
    metric: str = ""  # an id; with none, it shows the one that is chosen
    across: bool = False  # it draws on every problem
    states: pd.DataFrame | None = None  # its own data, which no filter changes


class Gallery:
    """The `figures` of a sheet, and its `rows` with the columns by which they group."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.rows = sheet, sheet.rows.copy()
        self._within = [axis for axis in sheet.axes if not axis.across]
        self._best = f"the best by {title_of(sheet.scope.select)}"
        self._groupings: dict[tuple[str, ...], tuple[str, list[str]]] = {}
        self.figures: list[Figure] = []
        if len(self.rows):
            found = [
                *self._learning(), *self._effects(), *self._landscape(), *self._stability(),
                *self._costs(), *self._diagnostics(), *self._across(),
            ]  # fmt: skip
            self.figures = [figure for figure in found if figure.problems]

    def _where(self, column: str, least: int = 2, rows: Any = slice(None)) -> list[int]:
        """The problems in which a column takes at least so many values."""
        counts = self.rows[rows].groupby("problem")[column].nunique()
        return list(map(int, counts.index[counts >= least]))

    def _grouped(self, axes: Sequence[Axis]) -> tuple[str, list[str]]:
        """A column that names each row by these axes, and its values in order."""
        if (keys := tuple(axis.key for axis in axes)) not in self._groupings:
            column = f"g{len(self._groupings)}"
            self.rows[column] = [name or "all" for name in self.sheet.described(list(keys))]
            self._groupings[keys] = column, sorted(self.rows[column].unique(), key=naturally)
        return self._groupings[keys]

    def _count(self, axes: Sequence[Axis]) -> int:
        return len(self.rows[[axis.id for axis in axes]].drop_duplicates()) if axes else 1

    def _series(self, but: Axis | None = None) -> list[Axis]:
        """As many of the compared axes as can be told apart; tuned ones if there are no others."""
        chosen: list[Axis] = []
        listed = [axis for axis in self._within if axis is not but and not axis.searched]
        for axis in sorted(listed, key=lambda axis: axis.key in TUNED):
            wanted = axis.key not in TUNED or (but and self._count(chosen) == 1)
            if wanted and self._count([*chosen, axis]) <= MOST_SERIES:
                chosen.append(axis)
        return chosen

    def _learning(self) -> Iterator[Figure]:
        caption = "Means over seeds, with 95% bands."
        everywhere = self._where("order", 1)
        yield Figure("learning-curves", "Learning curves", caption, charts.curves(), everywhere)

    def _effects(self) -> Iterator[Figure]:
        for axis in self._within:
            series = self._series(axis)
            rest = [x.title for x in self._within[1:] if x is not axis and x not in series]
            caption = f"Each point is {self._best} over {', '.join(rest)}. " * bool(rest)
            caption += "Bars are 95% intervals."
            if axis.searched:
                caption = "A point for each value that the search tried; other values vary too."
            if self.rows[axis.id].isna().any():
                caption += f" A dashed line has no {axis.title}."
            if self.rows.lost.any():
                caption += " Crosses above mark where all diverged."
            if self.rows.dropped.any():
                caption += " Faint points were dropped early, and have fewer seeds."
            if axis.key == "learner" and len(self._within) > 1:
                continue  # it is a series of every other figure
            spec = charts.effect(axis, *self._grouped(series))
            figure = Figure(axis.key, f"Effect of {axis.title}", caption, spec, self._varies(axis))
            yield figure
            transfer = self.sheet.measures.get("transfer_error")
            if axis.key == "rank" and transfer and transfer.key != self.sheet.scope.select:
                title = "Effect of rank on other rewards"
                yield figure._replace(name="rank-transfer", title=title, metric=transfer.id)

    def _varies(self, axis: Axis) -> list[int]:
        """Not being set counts as a value."""
        counts = self.rows.groupby("problem")[axis.id].nunique(dropna=False)
        return list(map(int, counts.index[counts > 1]))

    def _landscape(self) -> Iterator[Figure]:
        searched = [axis for axis in reversed(self._within) if axis.searched]
        if len(searched) > 1:
            x, y = searched[:2]
            title = f"The search in {x.title} and {y.title}"
            caption = "Every configuration that was tried. A cross has a diverged seed."
            caption += " Those that were dropped have fewer seeds." * bool(self.rows.dropped.any())
            yield Figure("search", title, caption, charts.landscape(x, y), self._where(x.id))

    def _stability(self) -> Iterator[Figure]:
        rows = self.rows
        if not rows.lost.any():
            return
        x = next((axis for axis in self._within if axis.key == "alpha"), self._within[-1])
        rows["column"], columns = _binned(rows[x.id], x)
        causes = self._causes([a for a in self._within if a is not x and not a.searched])
        if any(rows[axis.id].isna().any() for axis in causes):  # or dense would have no name
            causes = [axis for axis in self._within if axis in causes or axis.key == "learner"]
        line, lines = self._grouped(causes)
        rows["line"] = rows[line]
        caption = "Trials that diverged, of all that ran."
        caption += " The rows are the axes that make a difference." * bool(causes)
        spec = charts.divergence(x.title, columns, lines)
        yield Figure("stability", "Stability", caption, spec, self._where("lost", 1, rows.lost > 0))

    def _causes(self, axes: list[Axis]) -> list[Axis]:
        """Greedily, the axes that best explain which configurations diverge."""
        share = self.rows.lost / self.rows.seeds

        def unexplained(chosen: list[Axis]) -> float:
            by = [self.rows[name] for name in ("problem", "column", *(x.id for x in chosen))]
            return float(((share - share.groupby(by, dropna=False).transform("mean")) ** 2).sum())

        chosen: list[Axis] = []
        while True:
            options = ([*chosen, axis] for axis in axes if axis not in chosen)
            few = (option for option in options if self._count(option) <= _MOST_LINES)
            best = min(few, key=unexplained, default=chosen)
            if unexplained(best) >= 0.95 * unexplained(chosen):
                return [axis for axis in axes if axis in chosen]
            chosen = best

    def _costs(self) -> Iterator[Figure]:
        for key, name in _COSTS.items():
            if cost := self.sheet.measures.get(key):
                caption = f"Each learner, rank and setting at {self._best}."
                if key == "update_us" and self.sheet.measures.get("solve_ms"):
                    caption += " The time of lstd includes its solves."
                spec = charts.cost(cost.id, cost.title, *self._grouped(self._series()))
                where = self._where("cell", 2, (self.rows.lost == 0) & (self.rows[cost.id] > 0))
                yield Figure(name, f"Against {name}", caption, spec, where)

    def _diagnostics(self) -> Iterator[Figure]:
        for id, key, title in self.sheet.curved:
            if key not in METRICS or METRICS[key].from_learner:
                caption = "The overlaid configurations that report it, with 95% bands."
                where, heading = self._where(id, 1), title[:1].upper() + title[1:]
                heading = heading if key in METRICS else title
                yield Figure(key, heading, caption, charts.curves(), where, id)

    def _across(self) -> Iterator[Figure]:
        # A problem that lacks an axis, as a simulation lacks τ, would look like a baseline.
        axes = [axis for axis in self.sheet.axes if axis.across and len(axis.values) > 1]
        if any(self.rows[axis.id].isna().any() for axis in axes):
            return
        for axis in axes:
            others = [x for x in axes if x is not axis]  # never a best over different problems
            if self._count(others) > MOST_SERIES:
                continue
            learner = self._within[:1] * (self._count([self._within[0], *others]) <= MOST_SERIES)
            spec = charts.effect(axis, *self._grouped([*learner, *others]), across=True)
            caption = (
                f"Each point is {self._best} in its problem. Problems have different true values, "
                "so this shows how hard each is, and ranks nothing."
            )
            everywhere = self._where("order", 1)
            yield Figure(axis.key, f"Across {axis.title}", caption, spec, everywhere, across=True)


def _binned(column: pd.Series, axis: Axis) -> tuple[pd.Series, list[str]]:
    """An axis's values as text; in six ranges if they were searched."""
    names = {value: short(value) for value in axis.values}
    if axis.numeric and (axis.searched or len(names) > 40) and len(names) > 6:
        edges = (np.geomspace if axis.log else np.linspace)(axis.values[0], axis.values[-1], 7)
        places = np.digitize(axis.values, edges[1:-1])
        names = {value: f"≥{edges[i]:.2g}" for value, i in zip(axis.values, places, strict=True)}
    return column.map(names).fillna("none"), [*dict.fromkeys(names.values()), "none"]


def naturally(text: str) -> list[Any]:
    """A key that puts rank=4 before rank=16, and dense first so that it keeps one colour."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-?\d+)?)", text)
    return [not text.startswith("dense"), *(float(x) if i % 2 else x for i, x in enumerate(parts))]
