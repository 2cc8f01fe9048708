"""A sweep's answer: its problems, and what to run next."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from sweep.analysis.problem import DENSE, LEAST_SQUARES, Problem, problem_titles
from sweep.analysis.statistics import summarise
from sweep.analysis.table import trial_table
from sweep.model.trial import FIRST_FRESH_SEED, Config, Trial
from sweep.reporting import wording
from sweep.support.shell import command, spell, with_axis
from sweep.tracking.ledger import Ledger
from sweep.tracking.records import Run
from sweep.tracking.summary import Scope

_DETAILED = 3  # with more problems than this, the terminal shows just their winners


class Advice(NamedTuple):
    reason: str
    command: str


@dataclass(frozen=True, repr=False)
class Answer:
    scope: Scope
    runs: dict[str, Run]  # by run id
    planned: int
    others: int  # stored trials that this answer leaves out

    @staticmethod
    def of(ledger: Ledger, scope: Scope) -> "Answer":
        """With no seeds in `scope`, every stored seed counts."""
        configs, seeds = set(scope.configs), set(scope.seeds)
        fresh = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + scope.confirm)
        runs, others = {}, 0
        for run in ledger.runs.values():
            seed, is_trial = int(run.tags["seed"]), run.tags["kind"] == "trial"
            wanted = seed in seeds or (not seeds if is_trial else seed in fresh)
            if run.tags["config"] in configs and wanted:
                runs[run.id] = run
            else:
                others += is_trial
        return Answer(scope, runs, len(configs) * len(seeds), others)

    @cached_property
    def _table(self) -> pd.DataFrame:
        return trial_table(self.runs.values())

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row a trial, without the confirmations."""
        table = self._table
        asked_for = (table.kind == "trial") | table.seed.isin(self.scope.seeds)
        return table[asked_for].reset_index(drop=True)

    @cached_property
    def problems(self) -> list[Problem]:
        configs = summarise(self.trials)
        fresh = summarise(self._table[~self._table.run_id.isin(self.trials.run_id)])
        examples = configs.drop_duplicates("problem").description
        titles = problem_titles([Config.from_json(text) for text in examples])
        trials, tolerance = self.trials.groupby("problem"), self.scope.tolerance
        problems = [
            Problem(titles[key], Problem.labelled(rows), trials.get_group(key), fresh, tolerance)
            for key, rows in configs.groupby("problem")
        ]
        return sorted(problems, key=lambda problem: problem.title)

    @property
    def configs(self) -> pd.DataFrame:
        """One row a configuration, with means and 95% intervals, best first in each problem."""
        return pd.concat([problem.configs for problem in self.problems] or [summarise(self.trials)])

    @property
    def failed(self) -> int:
        return sum(run.status == "FAILED" for run in self.runs.values())

    @property
    def command(self) -> str:
        return command(self.scope.arguments)

    def confirmation_trials(self) -> list[Trial]:
        """The best of several is biased low, so each winner runs again on seeds of its own."""
        return [
            Trial(Config.from_json(problem.winner.description), FIRST_FRESH_SEED + i)
            for problem in self.problems
            if problem.winner is not None and len(problem.configs) > 1
            for i in range(self.scope.confirm)
        ]

    def caveats(self) -> list[str]:
        notes = []
        if self.failed:
            notes.append(
                f"{self.failed:,} trials failed; MLflow has their tracebacks. "
                "The same command tries them again."
            )
        if len(self.trials) < self.planned:
            notes.append(
                f"This sweep is unfinished: {len(self.trials):,} of {self.planned:,} trials have "
                "run, so the answer may change."
            )
        return notes

    def _adding(self, key: str, values: Iterable[Any]) -> str:
        """How to add values to an axis. No one command stands behind an answer from all sweeps."""
        if not self.planned:
            return f"# in its own sweep, add {key}={','.join(map(spell, values))}"
        axis = [*self.trials[key].dropna().unique().tolist(), *values]
        return with_axis(self.scope.arguments, key, sorted(set(axis)) if key == "alpha" else axis)

    def advice(self) -> list[Advice]:
        found = []
        if edges := [problem for problem in self.problems if problem.alphas_beyond_edge()]:
            alphas = {alpha for problem in edges for alpha in problem.alphas_beyond_edge()}
            where = "; ".join(problem.title for problem in edges[:_DETAILED])
            found.append(
                Advice(
                    f"Warning: the best α is on the edge of the grid ({where}). Extend it:",
                    self._adding("alpha", sorted(alphas)),
                )
            )
        swept = set(self.trials.get("learner._target_", []))
        baselines = {"dense": DENSE, "lstd": LEAST_SQUARES}
        absent = [name for name, target in baselines.items() if target not in swept]
        if absent and any(problem.winner is not None for problem in self.problems):
            names = {"dense": "the dense baseline", "lstd": "the TD fixed point"}
            found.append(
                Advice(
                    f"To add {' and '.join(names[name] for name in absent)}:",
                    self._adding("learner", absent),
                )
            )
        return found

    def __str__(self) -> str:
        lines = []
        for problem in self.problems:
            details = wording.details(problem) if len(self.problems) <= _DETAILED else []
            lines += [
                problem.title,
                *(f"  {line}" for line in (wording.headline(problem), *details)),
            ]
        lines += self.caveats()
        if sys.stdout.isatty():  # or the terminal would break lines in the middle of words
            width = shutil.get_terminal_size().columns
            lines = [textwrap.fill(line, width, subsequent_indent="    ") for line in lines]
        lines += [f"{advice.reason}\n  {advice.command}" for advice in self.advice()]
        return "\n".join(lines)

    __repr__ = __str__
