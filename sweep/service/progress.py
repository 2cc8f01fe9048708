"""A progress bar on a terminal, and a plain line now and then anywhere else."""

import sys
import time
from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from sweep.model.result import Result
from sweep.model.trial import Trial, describe
from sweep.trials import cost

_LINE_SECONDS = 10
_FAILURES_SHOWN = 10


def say(text: str) -> None:
    sys.stdout.write(f"{text}\n")  # in one piece: the store's thread speaks too
    sys.stdout.flush()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _weight(trial: Trial) -> float:
    return cost.seconds(trial.config.settings, trial.config.n_features)


class Meter:
    def __init__(self, trials: Sequence[Trial]) -> None:
        self._count, self._total, self._done = len(trials), sum(map(_weight, trials)), 0.0
        self._outcomes: Counter[str] = Counter()
        self._first: tuple[float, float] | None = None  # so that start-up does not skew the pace
        self._spoke = time.monotonic()
        columns = BarColumn(30), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=Console(), transient=True, refresh_per_second=4)
        self._task = self._bar.add_task("", total=self._total)
        self._live = sys.stdout.isatty()

    def __enter__(self) -> "Meter":
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()
        say(self._counts())

    def add(self, trial: Trial, result: Result) -> None:
        self._outcomes[result.outcome] += 1
        self._done += _weight(trial)
        self._first = self._first or (time.monotonic(), self._done)
        if result.outcome == "failed" and self._outcomes["failed"] <= _FAILURES_SHOWN:
            reason = result.error.strip().splitlines()[-1]
            say(f"Failed: {describe(trial.config.settings)} seed={trial.seed}: {reason}")

    def _counts(self) -> str:
        outcomes = self._outcomes
        done = f"{outcomes.total():,}/{self._count:,} done"
        return f"{done}, {outcomes['diverged']:,} diverged, {outcomes['failed']:,} failed"

    def show(self) -> None:
        text, now = self._counts(), time.monotonic()
        if self._first and self._done > self._first[1]:
            pace = (now - self._first[0]) / (self._done - self._first[1])
            text += f", about {duration(pace * (self._total - self._done))} left"
        if self._live:
            self._bar.update(self._task, completed=self._done, description=text)
        elif now - self._spoke > _LINE_SECONDS:
            self._spoke = now
            say(text)
