"""Running trials, as a pure function of their descriptions and their ground truth.

Trials of one seed share a lesson, and those that differ only in their step size learn together.
Neither changes a result.
"""

import itertools
import time
import traceback
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sr.truth import Truth
from sweep.model.plan import Kit
from sweep.model.result import Result
from sweep.model.trial import Trial
from sweep.trials import cost
from sweep.trials.measuring import Observer
from sweep.trials.training import Lesson, compile_for, feed
from sweep.trials.worlds import check_world, world_of

_MOST_TOGETHER, _MOST_BYTES = 8, 200e6
_MOST_KEPT = 200_000  # steps
_latest: dict[tuple[str, int], Lesson] = {}


def lesson_of(trial: Trial, kit: Kit) -> Lesson:
    return Lesson(world_of(trial, kit), trial.config.settings["evaluations"], trial.seed)


def _remembered(trial: Trial, kit: Kit) -> Lesson:
    """A worker's next group mostly has the same seed, and sampling takes as long as a trial.

    A user's world, which has a fingerprint, may read files that have changed since.
    """
    config, key = trial.config, (trial.config.lesson_id, trial.seed)
    if key not in _latest:
        _latest.clear()
        if config.world_id in kit.fingerprints or config.most_steps > _MOST_KEPT:
            return lesson_of(trial, kit)
        _latest[key] = lesson_of(trial, kit)
    return _latest[key]


def run_trials(
    trials: Sequence[Trial],
    truth: Truth,
    kit: Kit,
    timeout: float | None = None,
    begin: Callable[[Trial], None] = lambda _: None,
) -> list[Result]:
    """The trials share `truth`. `begin` is told each one that starts a stretch of work."""
    check_world(trials[0], kit)
    for config in {t.config.settings["learner._target_"]: t.config for t in trials}.values():
        compile_for(config.settings)
    results: list[Result] = []
    for _, sharing in itertools.groupby(trials, lambda trial: (trial.config.lesson_id, trial.seed)):
        lesson = None
        for bundle in _bundles(list(sharing), alone=timeout is not None):
            begin(bundle[0])
            started = time.monotonic()
            if timeout is not None:  # on the clock, none gets a head start
                lesson = lesson_of(bundle[0], kit)
            lesson = lesson or _remembered(bundle[0], kit)
            results += _safely(bundle, lesson, truth)
            if timeout is not None and time.monotonic() - started > timeout:
                results[-1] = Result.timed_out(timeout)
    return results


def _bundles(trials: Sequence[Trial], alone: bool) -> Iterator[list[Trial]]:
    for _, kin in itertools.groupby(trials, lambda trial: trial.config.stride_id):
        listed = list(kin)
        config = listed[0].config
        most = min(int(_MOST_BYTES / (cost.learner_memory(config) + 1)), _MOST_TOGETHER)
        size = 1 if alone or "learner" in config.source else max(most, 1)
        yield from (listed[first : first + size] for first in range(0, len(listed), size))


def _safely(bundle: list[Trial], lesson: Lesson, truth: Truth) -> list[Result]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return _run(bundle, lesson, truth)
    except Exception, SystemExit:  # the user's own code may raise anything
        if len(bundle) > 1:
            return [result for trial in bundle for result in _safely([trial], lesson, truth)]
        return [Result("failed", reason=traceback.format_exc())]


def _run(bundle: list[Trial], lesson: Lesson, truth: Truth) -> list[Result]:
    if "learner" in bundle[0].config.source:
        lesson.require_repeatable(bundle[0].config)
    observers = healthy = [Observer(t, lesson.new_learner(t.config), truth) for t in bundle]
    for step, stream in lesson.stretches():
        seconds = feed([observer.learner for observer in healthy], stream)
        for observer, taken in zip(healthy, seconds, strict=True):
            observer.look(step, taken)
        if not (healthy := [o for o in healthy if o.result.outcome == "ok"]):
            break
    return [observer.finish(lesson.world.env) for observer in observers]
