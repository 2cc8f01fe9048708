"""Stored runs as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from sweep.support.shell import spell
from sweep.tracking.records import NUMERIC, Run

_FIRST = [
    "trial_id",
    "config",
    "kind",
    "outcome",
    "learner",
    "rank",
    "lambda",
    "gamma",
    "alpha",
    "seed",
]
_LAST = ["problem", "context", "run_id", "command", "description"]
_WHOLE = ["rank", "buffer", "diverged_step", "effective_rank", "repairs"]


def trial_table(runs: Iterable[Run]) -> pd.DataFrame:
    """One row a trial, with its settings and final metrics. `attrs["metrics"]` names those."""
    rows, metrics = [], {"value_error": 0.0}
    for run in runs:
        measured = {name: v for name, v in run.metrics.items() if not name.startswith(NUMERIC)}
        measured = {name: v for name, v in measured.items() if name not in run.config.settings}
        metrics |= measured
        rows.append({**measured, **_identity(run)})
    table = pd.DataFrame(rows)
    settings = [name for name in table if name not in {*_FIRST, *_LAST, *metrics}]
    table = table.reindex(columns=[*_FIRST, *metrics, *settings, *_LAST])
    for name in table.columns.intersection(_WHOLE):
        table[name] = table[name].astype("Int64")
    table = table.sort_values(
        ["kind", "problem", *_FIRST[4:9], "config", "seed"], ignore_index=True
    )
    table.attrs["metrics"] = list(metrics)
    return table


def _identity(run: Run) -> dict[str, Any]:
    config = run.config
    return {
        **{k: spell(v) if isinstance(v, list) else v for k, v in config.settings.items()},
        **{name: run.tags[name] for name in (*_FIRST[:4], "problem", "command", "description")},
        "seed": int(run.tags["seed"]),
        "n_features": config.n_features,
        "numerics": config.numerics,
        "context": config.context,
        "run_id": run.id,
    }
