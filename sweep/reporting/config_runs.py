"""The `config` runs: one for each configuration, because MLflow's UI cannot average seeds."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sweep.analysis.statistics import ERRORS, measured_columns, summarise
from sweep.analysis.table import trial_table
from sweep.model.result import Curve
from sweep.model.trial import ERROR_CAP, describe, digest
from sweep.tracking.ledger import Ledger
from sweep.tracking.records import Record, Run, describing

if TYPE_CHECKING:
    from sweep.tracking.store import Store

# The UI cuts long numbers short, which would hide an exponent.
_ROUNDED = {"orthogonality_error", "condition_number", "update_us", "svd_median_us", "svd_p99_us"}


def publish(store: "Store", ledger: Ledger, planned: list[str]) -> None:
    """Bring the `planned` configurations' runs up to date with all of their stored seeds."""
    trials: dict[str, list[Run]] = defaultdict(list)
    wanted = set(planned)
    for run in ledger.runs.values():
        if (
            run.status == "FINISHED"
            and run.tags["kind"] == "trial"
            and run.tags["config"] in wanted
        ):
            trials[run.tags["config"]].append(run)
    contents = {key: digest(sorted(run.id for run in runs)) for key, runs in trials.items()}

    current, standing, outdated = ledger.current_configs() | wanted, set(), []
    for run in store.runs("config"):
        key = run.tags["config"]
        fresh = run.status == "FINISHED" and run.tags["trials"] == contents.get(key)
        if fresh and key not in standing:
            standing.add(key)
        elif key in wanted or key not in current:
            outdated.append(run)

    if changed := [run for key, runs in trials.items() if key not in standing for run in runs]:
        table = trial_table(changed)
        for key, row in summarise(table).iterrows():
            record = _record(store, row, trials[key], measured_columns(table))
            record.tags["trials"] = contents[key]
            store.write(record)
    for run in outdated:
        store.discard(run)


def _record(store: "Store", row: Any, trials: list[Run], measured: list[str]) -> Record:
    config = trials[0].config
    record = describing(config, {"seeds": len(trials)}, describe(config.settings), "config")
    record.tags["verdict"] = f"{row.diverged}/{row.seeds} diverged" if row.diverged else "ok"
    bounds = [f"{error}_{side}" for error in ERRORS for side in ("low", "high")]
    values = {name: row[name] for name in [*measured, *bounds] if pd.notna(row.get(name))}
    values["diverged_share"] = row.diverged / row.seeds
    for name in _ROUNDED & values.keys():
        values[name] = f"{values[name]:.4g}"
    if row.diverged:  # the cap sorts it last; in any other error it would only flatten the charts
        values["value_error"] = ERROR_CAP
    record.metrics |= {name: [(config.settings["steps"], float(v))] for name, v in values.items()}
    if not row.diverged:
        record.metrics["value_error"] = _mean(
            [store.curve(run.id, "value_error") for run in trials]
        )
    return record


def _mean(curves: list[Curve]) -> Curve:
    return [(int(step), float(value)) for step, value in np.mean(curves, axis=0)]
