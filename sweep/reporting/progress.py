"""A progress bar on a terminal, and a plain line now and then anywhere else."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from sweep.model.result import Entry, Result
from sweep.model.scope import Scope
from sweep.model.settings import LEARNER_AXES, describe, varying
from sweep.model.trial import Config, Trial, problem_titles
from sweep.support.console import counted, duration, say
from sweep.trials import cost

_LINE_SECONDS = 10
_FAILURES_SHOWN = 10


class Meter:
    """`trials` are those that will run; or with `at_most`, as many and as costly as may.

    With a `title`, each round is announced and adds its own.
    """

    def __init__(
        self, trials: Sequence[Trial] = (), at_most: bool = False, title: str = ""
    ) -> None:
        self._title = title
        self._count, self._total, self._done = 0, 0.0, 0.0
        self._at_most = "at most " * at_most
        self._outcomes: Counter[str] = Counter()
        self._first: tuple[float, float] | None = None  # so that start-up does not skew the pace
        self._spoke = time.monotonic()
        columns = BarColumn(20), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=Console(), transient=True, refresh_per_second=4)
        self._task = self._bar.add_task("")
        self._live = sys.stdout.isatty()
        self._said: set[str] = set()
        self._configs: dict[str, Config] = {}  # of the rounds so far
        self._expect(trials)

    def __enter__(self) -> Meter:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()
        if self._outcomes:
            say(self.counts())

    def _expect(self, trials: Sequence[Trial]) -> None:
        self._count += len(trials)
        self._total += sum(cost.seconds(trial.config) for trial in trials)

    def begin_round(self, trials: Sequence[Trial]) -> None:
        self._configs |= {config.id: config for config, _ in trials}
        if self._title and trials:
            say(f"{self._title}: {counted(len(trials), 'more trial')}.")
            self._expect(trials)

    def add(self, trial: Trial, result: Result) -> None:
        self._outcomes[result.outcome] += 1
        self._done += cost.seconds(trial.config)
        if not self._first or time.monotonic() - self._first[0] < 0.05:  # the same group
            self._first = time.monotonic(), self._done
        if result.outcome == "failed" and self._outcomes["failed"] <= _FAILURES_SHOWN:
            name = trial.name(varying(config.settings for config in self._configs.values()))
            say(f"Failed: {name}: {result.reason.strip().splitlines()[-1]}")

    def counts(self) -> str:
        outcomes = self._outcomes
        done = f"{outcomes.total():,}/{self._at_most}{self._count:,} done"
        return f"{done}, {outcomes['diverged']:,} diverged, {outcomes['failed']:,} failed"

    def show(self, notes: Sequence[str]) -> None:
        """`notes` say what is being waited for, and then no pace would be true."""
        text, now = self.counts(), time.monotonic()
        if notes:
            text += f"; {notes[0]}" + f" (and {len(notes) - 1} more)" * (len(notes) > 1)
        elif self._first and self._done > self._first[1]:
            pace = (now - self._first[0]) / (self._done - self._first[1])
            text += (
                f", {self._at_most or 'about '}{duration(pace * (self._total - self._done))} left"
            )
        if self._live:
            # A bar has no room for a long note, so each is also said once.
            for note in notes:
                if (topic := note.rsplit(" for ", 1)[0].split(",")[0]) not in self._said and len(
                    note
                ) > 40:
                    self._said.add(topic)
                    say(f"{note[0].upper()}{note[1:]}.")
            self._bar.update(self._task, completed=self._done, total=self._total, description=text)
        elif now - self._spoke > _LINE_SECONDS:
            self._spoke = now
            say(text)


def best_so_far(entries: Iterable[Entry], scope: Scope) -> str:
    """Each problem's lowest mean error so far, without the cost of an answer."""
    wanted, seeds = set(scope.configs), set(scope.seeds)
    errors = dict[str, tuple[Config, list[float]]]()
    for (config, seed), outcome, finals, *_ in entries:
        if config.id in wanted and seed in seeds and outcome != "failed":
            error = finals[scope.select] if outcome == "ok" else math.inf
            errors.setdefault(config.id, (config, []))[1].append(error)
    best: dict[str, tuple[float, Config, int]] = {}
    for config, values in errors.values():
        if (mean := sum(values) / len(values)) < best.get(config.problem_id, [math.inf])[0]:
            best[config.problem_id] = mean, config, len(values)
    titles = problem_titles(config for _, config, _ in best.values())
    return "; ".join(
        f"{titles[key]}: {describe(config.settings, LEARNER_AXES)}, {mean:.3g} on "
        + counted(n, "seed")
        for key, (mean, config, n) in list(best.items())[:8]
    )
