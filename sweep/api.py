"""The command line's abilities, for scripts and notebooks."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sweep.model.options import TEXT_KEYS, Options
from sweep.service.results import opened
from sweep.support.errors import BadInput, unknown
from sweep.support.shell import plain_key, spell

if TYPE_CHECKING:
    from sweep.reporting.answer import Answer

Folder = str | os.PathLike[str]
_WHERE = ("experiment", "tracking_uri", "artifacts", "store_wait")
_JUDGING = ("select", "tolerance")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {plain_key(str(key)): _plain(item) for key, item in value.items()}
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
            for key, value in _plain(item).items():
                raw = isinstance(value, str) and (
                    key in {*TEXT_KEYS, "grid", "config_dir"} or value.endswith(")")
                )
                words.append(f"{'+' * (key == 'grid')}{key}={value if raw else spell(value)}")
    return words


def run(
    *overrides: Any,
    points: Iterable[Mapping[str, Any]] | pd.DataFrame | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Run a sweep, print its answer, and return its trials, one a row.

    Give it the command line's words, `run("+grid=smoke", "rank=8,16")`, or keywords and mappings,
    `run({"policy.epsilon": 0.1}, rank=[8, 16], lambda_=0.9)`. A failed trial is a row whose
    `outcome` is "failed". Raises `BadInput` or `ServiceError`.

    `points` are settings to run as they are, each laid over the rest. Such a call is meant for a
    loop: it draws no report, and leaves Ray running for the next one.
    """
    from sweep.config.plan import make_plan
    from sweep.config.request import parse
    from sweep.service.sweeping import run_sweep

    words = _arguments(overrides, settings)
    if points is not None:
        rows = points.to_dict("records") if isinstance(points, pd.DataFrame) else points
        cases = [
            {k: v for k, v in _plain(row).items() if v is not pd.NA and v == v} for row in rows
        ]
        if not cases:
            raise BadInput("points is empty: give at least one mapping, such as {'rank': 8}.")
        words.append(f"cases={json.dumps(cases, ensure_ascii=False)}")
    plan = make_plan(parse(words))
    trials = run_sweep(plan, as_step=points is not None).trials
    trials.attrs["folders"] = plan.folders
    return trials


def _options(output: Folder, settings: Mapping[str, Any], *also: str) -> Options:
    for key in settings.keys() - {*_WHERE, *also}:
        raise unknown("argument", key, [*_WHERE, *also])
    return Options.of(_plain({"output": output, **settings}))


def _judging(output: Folder, settings: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """The options, and what they change in how a stored sweep is judged."""
    options = _options(output, settings, *_JUDGING)
    return options, {key: getattr(options, key) for key in _JUDGING if key in settings}


def load(
    output: Folder = "results",
    *,
    name: str | None = None,
    curves: bool = False,
    confirmations: bool = False,
    **where: Any,
) -> pd.DataFrame:
    """Every stored trial or those of the sweep `name`, one a row; with `curves`, one for each step.

    `where` takes `experiment` and `tracking_uri`.
    """
    with opened(_options(output, where)) as stored:
        table = stored.table(name, confirmations)
        known = {x for folders in stored.ledger.folders.values() for x in folders}
        table.attrs["folders"] = sorted(str(stored.options.output / x) for x in known)
        return pd.concat(stored.curves(table), ignore_index=True) if curves else table


def answer(
    output: Folder = "results", *, name: str | None = None, everything: bool = False, **where: Any
) -> Answer:
    """The latest sweep's answer, that of `name`, or that of all trials that are not stale.

    `where` also takes another `select` or `tolerance`.
    """
    options, changes = _judging(output, where)
    with opened(options) as stored:
        return stored.answer(name, everything, **changes)[0]


def report(
    output: Folder = "results", *, name: str | None = None, everything: bool = False, **where: Any
) -> Path:
    """Print the `answer` to the same arguments, write its report, and return the page's path."""
    from sweep.service.report import rebuild_report

    options, changes = _judging(output, where)
    return rebuild_report(options, name, everything, **changes)


def sweeps(output: Folder = "results", **where: Any) -> pd.DataFrame:
    """The latest sweep of each name, oldest first.

    The columns are `name`, `start`, `status`, `done`, `planned`, `best` and `command`.
    """
    from sweep.service import listing

    return listing.sweeps(_options(output, where))


def replay(trial: Any) -> Any:
    """Run a row of `run`, `load` or an export again in this process, and return its learner."""
    from sweep.service.replay import replay

    return replay(trial)
