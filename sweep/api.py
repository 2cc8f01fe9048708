"""The command line's abilities, for scripts and notebooks."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.model.keys import TEXT_KEYS
from sweep.model.trial import Config, Trial
from sweep.service.results import Stored
from sweep.service.sweeping import run_sweep
from sweep.support.errors import BadInput
from sweep.support.shell import plain_key, spell

if TYPE_CHECKING:
    from sweep.analysis.answer import Answer

Folder = str | os.PathLike[str]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    return f"{value.__module__}.{value.__qualname__}" if callable(value) else value


def _arguments(overrides: tuple[Any, ...], settings: Mapping[str, Any]) -> list[str]:
    """Python values as the words of a command line, so that the sweep has one that repeats it."""
    words = []
    for item in (*overrides, settings):
        if isinstance(item, str):
            words.append(item)
        elif not isinstance(item, Mapping):
            words += item
        else:
            for name, value in _plain(item).items():
                key = plain_key(name)
                raw = key in {*TEXT_KEYS, "grid"} and value is not None
                words.append(f"{'+' * (key == 'grid')}{key}={value if raw else spell(value)}")
    return words


def run(*overrides: Any, **settings: Any) -> pd.DataFrame:
    """Run a sweep, print its answer, and return its trials, one a row.

    Give it the command line's words, `run("+grid=smoke", "rank=8,16")`, or keywords and mappings,
    `run({"policy.epsilon": 0.1}, rank=[8, 16], lambda_=0.9)`. A failed trial is a row whose
    `outcome` is "failed". Raises `BadInput` or `ServiceError`.
    """
    return run_sweep(make_plan(parse(_arguments(overrides, settings)))).trials


def _stored(output: Folder, settings: Mapping[str, Any]) -> Stored:
    return Stored(parse(_arguments((), {"output": output, **settings})).options)


def load(
    output: Folder = "results", *, curves: bool = False, confirmations: bool = False, **where: Any
) -> pd.DataFrame:
    """Every stored trial, one a row; with `curves`, one row for each trial and step.

    `where` takes `experiment` and `tracking_uri`.
    """
    return _stored(output, where).table(confirmations, curves)


def answer(output: Folder = "results", *, everything: bool = False, **where: Any) -> "Answer":
    """The latest sweep's answer, or with `everything` that of all trials that are not stale."""
    return _stored(output, where).answer(everything)[0]


def replay(trial: Any) -> Any:
    """Run a row of `run` or `load` again in this process, and return its learner."""
    from sweep.execution import tasks
    from sweep.trials import worker

    stored = Trial(Config.from_json(trial["description"]), int(trial["seed"]))
    if [t.id for t in make_plan(parse(stored.arguments)).trials] != [stored.id]:
        raise BadInput("this trial is stale: the code has changed since it ran.")
    last = trial.get("diverged_step")
    with tasks.one_thread():
        return worker.trained(stored, None if pd.isna(last) else int(last))
