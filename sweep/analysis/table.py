"""Trials as a DataFrame."""

from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from sweep.model.metrics import METRICS, column_name
from sweep.model.result import Entry
from sweep.model.trial import Config
from sweep.support.shell import spell

AXES = ["learner", "rank", "lambda", "gamma", "alpha"]
_FIRST = ["trial_id", "config", "kind", "outcome", "stale", *AXES, "seed"]
_LAST = ["diverged_reason", "problem", "context", "run_id", "command", "description"]
_WHOLE = ["rank", "buffer", *(name for name, metric in METRICS.items() if metric.whole)]


def trial_table(entries: Iterable[Entry], stale: Collection[str] = ()) -> pd.DataFrame:
    """One row a trial, with its settings and final metrics.

    `attrs["metrics"]` names the metrics, and `attrs["settings"]` the other settings.
    """
    entries = list(entries)
    trials = [entry.trial for entry in entries]
    configs = {trial.config.id: trial.config for trial in trials}
    shared = pd.DataFrame(map(_described, configs.values()), index=list(configs))
    shared = shared.loc[[trial.config.id for trial in trials]].reset_index(drop=True)
    measured = pd.DataFrame([entry.finals for entry in entries], dtype=float)
    measured = measured.rename(columns=column_name)
    metrics = [name for name in METRICS if name in measured or name == "value_error"]
    metrics += sorted(set(measured) - set(metrics))
    own = {
        "trial_id": [trial.id for trial in trials],
        "kind": [trial.kind for trial in trials],
        "outcome": [entry.outcome for entry in entries],
        "stale": [trial.config.id in stale for trial in trials],
        "seed": [trial.seed for trial in trials],
        "diverged_reason": [entry.reason or None for entry in entries],
        "run_id": [entry.run_id for entry in entries],
        "command": [trial.command for trial in trials],
    }
    settings = [name for name in shared if name not in {*_FIRST, *_LAST}]
    table = pd.concat([shared, measured, pd.DataFrame(own)], axis=1)
    table = table.reindex(columns=[*_FIRST, *metrics, *settings, *_LAST])
    for name in table.columns.intersection(_WHOLE):
        if (table[name].dropna() % 1 == 0).all():  # a user's learner may report a fraction
            table[name] = table[name].astype("Int64")
    table = table.sort_values(["kind", "problem", *AXES, "config", "seed"], ignore_index=True)
    table.attrs = {"metrics": metrics, "settings": settings}
    return table


def _described(config: Config) -> dict[str, Any]:
    return {
        **{k: spell(v) if isinstance(v, list | dict) else v for k, v in config.settings.items()},
        "n_features": config.n_features,
        "numerics": config.numerics,
        "config": config.id,
        "problem": config.problem_id,
        "context": config.lesson_id,
        "description": config.json,
    }
