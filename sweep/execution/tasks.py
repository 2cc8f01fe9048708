"""The entry points that Ray calls in a worker process."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sweep.execution import internals
from sweep.execution.local import REAL_HOME
from sweep.model.plan import Kit
from sweep.model.result import Result
from sweep.model.trial import Config, Trial
from sweep.trials import cost, sources
from sweep.trials.threads import one_thread

PREPARING = "preparing"
_OFTEN = 0.25  # seconds between posts


class Work(NamedTuple):
    results: list[Result]
    seconds: float  # without compilation


@contextmanager
def isolated(kit: Kit, key: str) -> Iterator[None]:
    if REAL_HOME in os.environ:  # local Ray starts under a private HOME
        os.environ["HOME"] = os.environ["USERPROFILE"] = os.environ.pop(REAL_HOME)
    internals.post(key, PREPARING)
    try:
        sources.install(kit.sources)
        with one_thread():
            yield
    finally:
        internals.take_down(key)


def truth_task(trial: Trial, kit: Kit, key: str) -> dict[str, Any]:
    """Posts the share that is done."""
    posted = time.monotonic()

    def progress(share: float) -> None:
        nonlocal posted
        if time.monotonic() - posted > _OFTEN:
            posted = time.monotonic()
            internals.post(key, str(share))

    with isolated(kit, key):
        from sweep.trials.worlds import check_world, world_of

        check_world(trial, kit)
        return world_of(trial, kit).truth(progress).to_arrays()


def warm_up_task(configs: list[Config]) -> None:
    """Load these bundled learners on a core that would otherwise wait for the ground truth."""
    from sweep.trials.training import compile_for

    for config in configs:
        compile_for(config.settings)


def trial_task(
    trials: list[Trial], truth: dict[str, Any], kit: Kit, key: str, timeout: float | None
) -> Work:
    """Posts the index of any trial that may take long."""
    posted = started = 0.0

    def begin(trial: Trial) -> None:
        nonlocal posted, started
        now = time.monotonic()
        if timeout or trial.config.source or now - posted + cost.seconds(trial.config) > _OFTEN:
            posted, started = now, started or now
            internals.post(key, str([other.key for other in trials].index(trial.key)))

    with isolated(kit, key):
        from sr.truth import Truth  # the driver has no use for the numerics
        from sweep.trials.running import run_trials

        results = run_trials(trials, Truth.from_arrays(truth), kit, timeout, begin)
    return Work(results, time.monotonic() - started)
