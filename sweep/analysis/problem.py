"""What a sweep found out about one problem: one environment, policy, reward and γ."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sweep.analysis import pairing
from sweep.model.scope import Scope
from sweep.model.settings import LEARNER_AXES, TUNED, describe, root, varying
from sweep.model.trial import Config

DENSE, LEAST_SQUARES = "sr.DenseSR", "sr.LeastSquaresSR"
_OWN = ("learner", "buffer")


class Problem:
    """`configs` has a row for each configuration, best first: those of `summarise`, and

    `label`, which tells it from the others; `family`, its learner with that learner's own
    parameters; `setting`, the rest that is compared, such as features; `cell`, the three without
    what is tuned; `verdict`; `gap`, `gap_low` and `gap_high`, the share by which it lies above the
    best on paired seeds; `unstable_from`; and `dropped_after`, the seeds that a race gave it.
    """

    def __init__(
        self,
        title: str,
        configs: pd.DataFrame,
        trials: pd.DataFrame,
        fresh: pd.DataFrame,
        confirmations: pd.DataFrame,
        scope: Scope,
    ) -> None:
        self.title, self.trials, self.scope = title, trials, scope
        self.fresh, self.confirmations = fresh, confirmations  # trials, and summarised
        self.select, self.tolerance = scope.select, scope.tolerance
        self.parsed = {key: Config.from_json(text) for key, text in configs.description.items()}
        # A value on which every trial failed still makes its key one that tells the others apart.
        failed = map(
            Config.from_json, trials.description[~trials.config.isin(configs.index)].unique()
        )
        self.swept = varying(config.settings for config in (*self.parsed.values(), *failed))
        self._errors: dict[str, pd.DataFrame] = {}
        self._best_of_cells: dict[str, pd.DataFrame] = {}
        self.configs = self._judged(self._labelled(configs))

    def described(self, keys: Iterable[str], rows: Iterable[str]) -> list[str]:
        keys = list(dict.fromkeys(keys))
        return [describe(self.parsed[row].settings, keys) for row in rows]

    def drawn(self, row: str) -> dict[str, list[float]]:
        """The keys that a sampler chose for this configuration, with their intervals' ends."""
        return self.scope.drawn.get(row, {})

    def _labelled(self, configs: pd.DataFrame) -> pd.DataFrame:
        def compared(keys: list[str]) -> list[str]:
            own = ([key for key in keys if key not in self.drawn(row)] for row in rows)
            return [
                describe(self.parsed[row].settings, k) for row, k in zip(rows, own, strict=True)
            ]

        listed, rows = [key for key in self.swept if key not in TUNED], configs.index
        family = ["learner", *(key for key in listed if root(key) in _OWN)]
        setting = [key for key in listed if key not in (*family, "rank")]
        line = self.described([key for key in self.swept if key != "alpha"], rows)
        dropped = self.scope.dropped if self.scope.settled else {}  # until then any may come back
        return configs.assign(
            label=self.described([*LEARNER_AXES, *self.swept], rows),
            family=compared(family),
            setting=compared(setting),
            cell=compared([*family, "rank", *setting]),
            target=[self.parsed[row].settings["learner._target_"] for row in rows],
            unstable_from=configs.alpha.where(configs.diverged > 0)
            .groupby(np.array(line))
            .transform("min"),
            dropped_after=pd.array([dropped.get(row) for row in rows], dtype="Int64"),
        )

    def _judged(self, configs: pd.DataFrame) -> pd.DataFrame:
        errors = self.errors(self.select)
        against = pd.DataFrame(np.nan, configs.index, ["gap", "low", "high", "ratio"])
        verdict = pd.Series(dtype=object)
        if len(errors):
            against = pairing.gaps(errors, best := pairing.leader(errors))
            verdict = pairing.verdicts(against, best, self.tolerance)
        shares = np.expm1(against[["gap", "low", "high"]].clip(upper=700))
        configs = configs.join(shares.set_axis(["gap", "gap_low", "gap_high"], axis=1))
        configs.insert(2, "verdict", verdict.reindex(configs.index, fill_value="diverged"))
        order = configs[[self.select]].assign(
            share=configs.diverged / configs.seeds,
            behind=configs.verdict != "best",
            by=against.ratio,
        )
        return configs.loc[order.sort_values(["share", "behind", "by", self.select]).index]

    def errors(self, metric: str) -> pd.DataFrame:
        """A row for each configuration without a diverged seed, and a column for each seed."""
        if metric not in self._errors:
            self._errors[metric] = pairing.by_seed(self.trials, metric).dropna(how="all")
        return self._errors[metric]

    def best_among(self, rows: pd.DataFrame, metric: str = "") -> Any:
        """None if all have a diverged seed."""
        errors = self.errors(metric or self.select)
        errors = errors.loc[errors.index.intersection(rows.index).sort_values()]
        return self.configs.loc[pairing.leader(errors)] if len(errors) else None

    @cached_property
    def winner(self) -> Any:
        first = self.configs.iloc[0]
        return first if first.verdict == "best" else None

    @property
    def contenders(self) -> pd.DataFrame:
        return self.configs[self.configs.verdict != "diverged"]

    @property
    def ties(self) -> pd.DataFrame:
        return self.configs[self.configs.verdict == "tied"]

    @property
    def confirmation(self) -> Any:
        """The winner's row on fresh seeds, if it has one."""
        confirmed = self.winner is not None and self.winner.name in self.confirmations.index
        return self.confirmations.loc[self.winner.name] if confirmed else None

    def best_of_cells(self, metric: str = "") -> pd.DataFrame:
        """Each cell at its own best α and λ for this metric."""
        if (metric := metric or self.select) not in self._best_of_cells:
            errors = self.errors(metric)
            cells = self.configs.cell[errors.index]
            if errors.isna().any(axis=None):
                best = [pairing.leader(rows) for _, rows in errors.groupby(cells)]
            else:
                best = list(errors.mean(axis=1).groupby(cells).idxmin())
            self._best_of_cells[metric] = self.configs.loc[best].sort_values(["family", "rank"])
        return self._best_of_cells[metric]

    @property
    def narrowed_to(self) -> str:
        """The best's setting, if there are others."""
        return str(self.configs.setting.iloc[0]) if self.configs.setting.nunique() > 1 else ""

    def best_of_each(self, metric: str = "") -> pd.DataFrame:
        """The `best_of_cells` that differ from the best in their learner alone."""
        best = self.best_of_cells(metric)
        return best[best.setting == self.configs.setting.iloc[0]]

    def baseline(self, target: str, metric: str = "") -> Any:
        best = self.best_of_each(metric)
        return self.best_among(best[best.target == target], metric)
