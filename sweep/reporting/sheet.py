"""An answer as one flat table, which the figures and the page both read.

Users' keys and metrics go by ids such as `a0` and `m0`, so their text never reaches an expression.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sweep.analysis.findings import Findings
from sweep.analysis.statistics import measured_columns
from sweep.model.metrics import BASELINES, ERRORS, METRICS, is_curve
from sweep.model.settings import PROBLEM_KEYS, SYMBOLS, describe, root, short, varying
from sweep.reporting import wording

MOST_SERIES = 12  # that colours and shapes can tell apart
_NOT_SHOWN = ("diverged_step", *(f"{error}_{name}" for error in ERRORS for name in BASELINES))


class Axis(NamedTuple):
    id: str
    key: str
    title: str
    values: list[Any]  # in order, without the missing one
    numeric: bool
    searched: bool
    across: bool  # it tells problems apart

    @property
    def log(self) -> bool:
        """Whether its values lie more evenly on a logarithmic scale."""
        if not self.numeric or self.values[0] <= 0 or self.values[-1] < 8 * self.values[0]:
            return False
        low, middle, high = self.values[0], np.median(self.values), self.values[-1]
        places = math.log(middle / low, high / low), (middle - low) / (high - low)
        return bool(abs(places[0] - 0.5) < abs(places[1] - 0.5))


class Measure(NamedTuple):
    id: str
    key: str
    title: str


class Sheet:
    """`rows` has a row a configuration, and `order` is its place in its problem, best first.

    An axis has a column, and a metric has its mean; an error also has `ID_half` and `ID_text`.
    """

    def __init__(self, findings: Findings) -> None:
        self.problems, self.scope = findings.problems, findings.scope
        self.configs = configs = findings.configs
        parsed = {key: c.settings for problem in self.problems for key, c in problem.parsed.items()}
        self.settings = [parsed[key] for key in configs.index]
        keys = [*dict.fromkeys([self.scope.select, *measured_columns(findings.trials)])]
        shown = [key for key in keys if self._has(key) or key == self.scope.select]
        self.measures = {key: Measure(f"m{i}", key, title_of(key)) for i, key in enumerate(shown)}
        self.axes: list[Axis] = []
        self._columns: dict[str, Any] = {}
        for key in dict.fromkeys(["learner", *sorted(varying(self.settings), key=_place)]):
            self._add_axis(key)

    def _has(self, key: str) -> bool:
        return key not in _NOT_SHOWN and bool(self.configs[key].notna().any())

    def _add_axis(self, key: str) -> None:
        cells = [settings.get(key) for settings in self.settings]
        numeric = all(type(cell) in (int, float) for cell in cells if cell is not None)
        if not numeric:
            paths = {str(x) for x in cells if x and key == "data"}
            names = {x: Path(x).name for x in paths}
            names = names if len(set(names.values())) == len(names) else {}
            cells = [x if x is None else short(names.get(x, x) if names else x) for x in cells]
        axis = Axis(
            f"a{len(self.axes)}", key, SYMBOLS.get(key, key), sorted(set(cells) - {None}),
            numeric, key in self.scope.searched, root(key) in PROBLEM_KEYS,
        )  # fmt: skip
        if axis.values:
            self.axes.append(axis)
            self._columns[axis.id] = pd.Series(cells, self.configs.index, dtype=object)

    def described(self, keys: list[str]) -> list[str]:
        """Each row by these keys, with a searched value to three digits."""
        searched = self.scope.searched

        def rounded(settings: Any) -> Any:
            drawn = (key for key in searched if isinstance(settings.get(key), float))
            return settings | {key: float(f"{settings[key]:.3g}") for key in drawn}

        return [describe(rounded(settings), keys) for settings in self.settings]

    @cached_property
    def rows(self) -> pd.DataFrame:
        configs, sizes = self.configs, [len(problem.configs) for problem in self.problems]
        if not sizes:
            return pd.DataFrame(columns=["problem", "order", "m0"])
        problem = np.repeat(range(len(sizes)), sizes)
        keys = [axis.key for axis in self.axes if not axis.across]
        label = pd.Series(self.described(keys), configs.index)
        twins = label.groupby([problem, label]).transform("size") > 1
        columns = {
            **self._columns,
            "problem": problem,
            "order": configs.groupby(problem).cumcount(),
            "label": label.mask(twins, label + " #" + label.index.str[:4]),
            "cell": pd.factorize(configs.cell)[0],
            "lost": configs.diverged,
            "dropped": configs.dropped_after.fillna(0).astype(int),
            "reason": configs.diverged_reason,
            **{name: configs[name] for name in ("verdict", "seeds", "gap", "gap_low", "gap_high")},
        }
        for id, key, _ in self.measures.values():
            columns[id] = configs[key]
            if key in ERRORS:
                half = columns[f"{id}_half"] = configs[f"{key}_high"] - configs[key]
                pairs = zip(configs[key], half, strict=True)
                texts = [None if pd.isna(m) else wording.with_interval(m, h) for m, h in pairs]
                columns[f"{id}_text"] = texts
            for name in BASELINES:
                if f"{key}_{name}" in configs:
                    columns[f"{id}_{name}"] = configs[f"{key}_{name}"]
        return pd.DataFrame(columns, configs.index)

    @cached_property
    def parts(self) -> list[pd.DataFrame]:
        """Each problem's rows."""
        return [rows for _, rows in self.rows.groupby("problem")]

    @property
    def curved(self) -> list[Measure]:
        return [measure for key, measure in self.measures.items() if is_curve(key)]

    def curve_of(self, key: str) -> Measure | None:
        """The curve that goes with a metric."""
        key = key.removesuffix("_auc")
        return self.measures.get(key) if is_curve(key) else None

    def levels(self, number: int) -> dict[str, list[dict[str, Any]]]:
        """By metric id, what a problem's errors stand beside: baselines and the features' floor."""
        configs = self.problems[number].configs
        best, found = configs.iloc[0], {}
        whose = " (the best's)" * (configs.context.nunique() > 1)
        for id, key, _ in self.measures.values():
            named = {name: best.get(f"{key}_{suffix}") for suffix, name in BASELINES.items()}
            if key == "value_error" and best.get("feature_floor", 0) > best[key] / 4:
                named[METRICS["feature_floor"].label] = best.feature_floor
            found[id] = [{"name": k + whose, "y": y} for k, y in named.items() if pd.notna(y)]
        return {id: levels for id, levels in found.items() if levels}


def leaders(rows: pd.DataFrame) -> pd.DataFrame:
    """Those to overlay until the reader chooses: the best of each cell, if there are several."""
    healthy = rows[rows.lost == 0] if (rows.lost == 0).any() else rows
    healthy = healthy.sort_values("dropped", key=lambda seeds: seeds > 0, kind="stable")
    cells = healthy.drop_duplicates("cell")
    survivors = healthy[healthy.dropped == healthy.dropped.iloc[0]] if len(healthy) else healthy
    return cells.head(MOST_SERIES) if len(cells) > 1 else survivors.head(MOST_SERIES // 2)


def title_of(key: str) -> str:
    return METRICS[key].label if key in METRICS else key


def _place(key: str) -> int:
    return ["rank", "lambda", "alpha", key].index(key)
