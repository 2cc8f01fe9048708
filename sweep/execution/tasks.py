"""The entry points that Ray calls in a worker process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from sweep.model.result import Result
from sweep.model.trial import Config, Trial
from sweep.trials import sources

if TYPE_CHECKING:
    from sr.truth import Truth

REAL_HOME = "SR_SWEEP_HOME"


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be seen too)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """One BLAS thread, whatever the environment says."""
    limited: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limited


@contextmanager
def _isolated(code: Mapping[str, sources.Source]) -> Iterator[None]:
    if REAL_HOME in os.environ:  # local Ray starts under a private HOME
        os.environ["HOME"] = os.environ.pop(REAL_HOME)
    sources.install(code)
    with one_thread():
        yield


def truth_task(config: Config, code: Mapping[str, sources.Source]) -> "Truth":
    from sweep.trials import worker  # the driver has no use for the numerics

    with _isolated(code):
        return worker.compute_truth(config)


def trial_task(trial: Trial, truth: "Truth", code: Mapping[str, sources.Source]) -> Result:
    from sweep.trials import worker

    with _isolated(code):
        return worker.run_trial(trial, truth)
