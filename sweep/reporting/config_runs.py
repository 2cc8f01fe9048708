"""The `config` runs: one for each configuration, because MLflow's UI cannot average seeds.

MLflow cannot take back a param or a point, so one is replaced when its trials change. What a user
has added to it is carried over.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import pandas as pd

from sweep.analysis.findings import Findings
from sweep.analysis.statistics import mean_curves, measured_columns, summarise
from sweep.analysis.table import trial_table
from sweep.model.metrics import ERRORS
from sweep.model.result import Curve, Entry
from sweep.model.settings import digest, varying
from sweep.reporting.curves import read_curves
from sweep.tracking.ledger import Ledger
from sweep.tracking.records import Record, Run
from sweep.tracking.trial_runs import describing

if TYPE_CHECKING:
    from sweep.tracking.store import Store

# The UI cuts long numbers short, which would hide an exponent.
_ROUNDED = {"orthogonality_error", "condition_number", "update_us", "svd_median_us", "svd_p99_us"}
_OUR_TAGS = {
    "kind", "config", "problem", "description", "verdict", "trials", "format", "token",
    "diverged_reason", "diverged_step", "mlflow.runName",
}  # fmt: skip
_AT_ONCE = 500


def publish(store: "Store", ledger: Ledger, findings: Findings, stale: Collection[str]) -> None:
    """Bring the sweep's configurations' runs up to date with all of their stored seeds."""
    trials: dict[str, list[Entry]] = defaultdict(list)
    wanted = set(findings.scope.configs)
    for entry in ledger.results.values():
        if (
            entry.outcome != "failed"
            and entry.trial.kind == "trial"
            and entry.trial.key[0] in wanted
        ):
            trials[entry.trial.key[0]].append(entry)
    contents = {key: digest(sorted(e.run_id for e in entries)) for key, entries in trials.items()}

    standing: set[str] = set()
    outdated: dict[str, list[Run]] = defaultdict(list)
    for run in store.runs("config"):
        key = run.tags.get("config", "")
        if (
            run.status == "FINISHED"
            and run.tags.get("trials") == contents.get(key)
            and key not in standing
        ):
            standing.add(key)
        elif key in contents:
            outdated[key].append(run)
        elif key in stale and run.tags.get("verdict") != "stale":
            # Out of its problem's view, where it would be ranked among current ones.
            store.amend(run, {"verdict": "stale", "problem": f"stale-{run.tags.get('problem')}"})

    swept = varying(entries[0].trial.config.settings for entries in trials.values())
    changed = iter([key for key in trials if key not in standing])
    while keys := list(itertools.islice(changed, _AT_ONCE)):
        records = _records(store, {key: trials[key] for key in keys}, swept)
        for key, record in records.items():
            added = {
                k: v for run in outdated[key] for k, v in run.tags.items() if k not in _OUR_TAGS
            }
            record.tags |= added | {"trials": contents[key]}
        store.write(list(records.values()))
    store.discard([run.id for runs in outdated.values() for run in runs])


def _records(store: "Store", trials: dict[str, list[Entry]], swept: list[str]) -> dict[str, Record]:
    table = trial_table(entry for entries in trials.values() for entry in entries)
    configs, measured = summarise(table), measured_columns(table)
    healthy = table[table.config.isin(configs.index[configs.diverged == 0])]
    curves: dict[str, Curve] = defaultdict(list)
    means = mean_curves(read_curves(store, healthy, ["value_error"]), "value_error")
    for key, step, mean in zip(
        means.config, means.step.tolist(), means["mean"].tolist(), strict=True
    ):
        curves[key].append((step, mean))
    rows = configs.to_dict("index")
    return {
        k: _record(rows[k], entries, measured, curves[k], swept) for k, entries in trials.items()
    }


def _record(
    row: Any, trials: list[Entry], measured: list[str], curve: Curve, swept: list[str]
) -> Record:
    config, lost = trials[0].trial.config, [e for e in trials if e.outcome == "diverged"]
    record = describing(config, "config", swept)
    record.params["seeds"] = str(len(trials))
    record.tags["verdict"] = f"{len(lost)}/{len(trials)} diverged" if lost else "ok"
    bounds = [f"{error}_{side}" for error in ERRORS for side in ("low", "high")]
    values = {name: row[name] for name in [*measured, *bounds] if pd.notna(row.get(name))}
    values["diverged_share"] = len(lost) / len(trials)
    for name in _ROUNDED & values.keys():
        values[name] = f"{values[name]:.4g}"
    if lost:  # its ceiling sorts it last; in any other error that would only flatten the charts
        first = min(lost, key=lambda entry: entry.finals["diverged_step"])
        values["value_error"] = first.finals["value_error"]
        step = f"{first.finals['diverged_step']:.0f}"
        record.tags |= {"diverged_step": step, "diverged_reason": first.reason}
    record.metrics |= {name: [(config.settings["steps"], float(v))] for name, v in values.items()}
    if curve:
        record.metrics["value_error"] = curve
    return record
