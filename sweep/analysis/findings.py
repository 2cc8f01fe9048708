"""What the trials in a scope show, problem by problem."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from sweep.analysis.problem import Problem
from sweep.analysis.statistics import summarise
from sweep.analysis.table import trial_table
from sweep.model.result import Entry
from sweep.model.scope import Scope
from sweep.model.trial import FIRST_FRESH_SEED, Config, problem_titles


@dataclass(frozen=True, repr=False)
class Findings:
    scope: Scope
    trials: pd.DataFrame  # one row a trial
    fresh: pd.DataFrame  # the same for every stored confirmation of its configurations
    others: int = 0  # stored trials that it leaves out

    @classmethod
    def of(cls, entries: Iterable[Entry], scope: Scope, stale: Collection[str] = ()) -> Self:
        every = set(scope.seeds)
        seeds = {c: set(scope.seeds_of(c)) if c in scope.dropped else every for c in scope.configs}
        own, fresh, others = [], [], 0
        for entry in entries:
            config, seed = entry.trial.key
            is_fresh = seed >= FIRST_FRESH_SEED
            if config in seeds and (seed in seeds[config] or not (every or is_fresh)):
                own.append(entry)
            elif config in seeds and is_fresh:
                fresh.append(entry)
            else:
                others += not is_fresh
        return cls(scope, trial_table(own, stale), trial_table(fresh, stale), others)

    def with_fresh(self, entries: Iterable[Entry]) -> Self:
        return replace(self, fresh=trial_table(entries))

    @cached_property
    def problems(self) -> list[Problem]:
        configs, confirmations = summarise(self.trials), summarise(self.fresh)
        titles = problem_titles(
            map(Config.from_json, configs.drop_duplicates("problem").description)
        )
        trials, fresh = self.trials.groupby("problem"), self.fresh
        problems = [
            Problem(
                titles[key], rows, trials.get_group(key), fresh[fresh.problem == key],
                confirmations, self.scope,
            )
            for key, rows in configs.groupby("problem")
        ]  # fmt: skip
        return sorted(problems, key=lambda problem: problem.title)

    @property
    def configs(self) -> pd.DataFrame:
        """One row a configuration, with means and 95% intervals, best first in each problem."""
        return pd.concat([problem.configs for problem in self.problems] or [summarise(self.trials)])

    @property
    def failed(self) -> int:
        return int(sum((table.outcome == "failed").sum() for table in (self.trials, self.fresh)))
