"""Optuna's samplers propose configurations from intervals, and these then race for their seeds."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna

from sweep.model.axes import Interval
from sweep.model.plan import Plan, Space
from sweep.model.result import Results
from sweep.model.trial import Config, Trial
from sweep.search.cells import spaces_by_cell
from sweep.search.race import FAILED, log_error, race_among
from sweep.search.strategy import Round
from sweep.support.console import say
from sweep.support.errors import BadInput

_AT_RANDOM, _BATCH = 12, 4  # proposals in the first round and in later ones, whatever the cores
_TRIES = 20  # for each proposal, in a space with few distinct points


def sample(plan: Plan, results: Results) -> Iterator[Round]:
    """A sampler is told first seeds only. So a larger budget begins with a smaller one's trials."""
    options, first = plan.options, plan.seeds[0]
    drawn: dict[str, dict[str, list[float]]] = {}
    with _quietly():
        cells = [
            _Cell(spaces, options.search, options.sampler_seed) for spaces in spaces_by_cell(plan)
        ]
    while True:
        with _quietly():
            proposed = [config for cell in cells for config in cell.ask(options.budget)]
        if not proposed:
            break
        drawn |= {key: ends for cell in cells for key, ends in cell.drawn.items()}
        tried = {key: 1 for cell in cells for key in cell.configs}
        yield Round([Trial(config, first) for config in proposed], tried, dict(drawn))
        with _quietly():
            for cell in cells:
                cell.tell(lambda config: log_error(results, Trial(config, first), options.select))
    configs = [config for cell in cells for config in cell.configs.values()]
    yield from race_among(configs, plan, results, drawn)


@contextmanager
def _quietly() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        yield
    optuna.logging.set_verbosity(level)


class _Cell:
    """Listed values of α or λ, and cases, make several spaces, which are one more choice."""

    def __init__(self, spaces: list[Space], search: str, seed: int) -> None:
        self._spaces, self.configs = spaces, dict[str, Config]()
        self.drawn: dict[str, dict[str, list[float]]] = {}
        self._asked: list[tuple[optuna.Trial, Config]] = []
        self._refusals: set[str] = set()
        self._at_once = search == "random"  # it learns nothing from results
        samplers = optuna.samplers
        sampler = (
            samplers.RandomSampler(seed)
            if self._at_once
            else samplers.TPESampler(
                seed=seed, n_startup_trials=_AT_RANDOM, multivariate=True, constant_liar=True
            )
        )
        self._study = optuna.create_study(sampler=sampler)

    def ask(self, budget: int) -> list[Config]:
        before = len(self.configs)
        if not any(space.intervals for space in self._spaces):  # listed, so each is wanted
            self.configs = {space.lowest.id: space.lowest for space in self._spaces}
            return list(self.configs.values())[before:]
        size = budget if self._at_once else _BATCH if before else _AT_RANDOM
        for _ in range(_TRIES * size):
            if len(self.configs) >= min(before + size, budget):
                break
            trial = self._study.ask()
            try:
                config = self._draw(trial)
            except BadInput as error:  # such as a rank above the number of features
                self._mention(str(error))
                self._study.tell(trial, math.inf)
                continue
            self._asked.append((trial, config))
            self.configs.setdefault(config.id, config)
        return list(self.configs.values())[before:]

    def _mention(self, refusal: str) -> None:
        """Once for each cause."""
        if (cause := re.sub(r"[\d.,]+", "", refusal)) not in self._refusals:
            self._refusals.add(cause)
            say(f"Warning: the search passes over draws that cannot run, such as: {refusal}")

    def _draw(self, trial: optuna.Trial) -> Config:
        space = self._spaces[trial.suggest_categorical("space", range(len(self._spaces)))]
        config = space.at({key: _suggest(trial, key, i) for key, i in space.intervals.items()})
        self.drawn.setdefault(config.id, space.searched)
        return config

    def tell(self, log_error: Any) -> None:
        """A diverged trial is the worst there is, which steers the sampler away from it."""
        for trial, config in self._asked:
            self._study.tell(trial, math.inf if (error := log_error(config)) == FAILED else error)
        self._asked = []


def _suggest(trial: optuna.Trial, key: str, interval: Interval) -> float:
    low, high, name = interval.low, interval.high, f"{key}={interval}"
    if interval.whole:
        return trial.suggest_int(name, int(low), int(high), log=interval.log)
    value = trial.suggest_float(name, low, high, log=interval.log)
    return min(max(float(f"{value:.3g}"), low), high)  # so that a person can quote it
