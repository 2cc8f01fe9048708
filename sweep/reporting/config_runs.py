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
from sweep.model.metrics import ERRORS, METRICS
from sweep.model.result import Curve, Entry
from sweep.model.settings import digest, varying
from sweep.reporting import config_notes
from sweep.reporting.curves import read_curves
from sweep.tracking.addresses import NOTE
from sweep.tracking.ledger import Ledger
from sweep.tracking.records import Record, Run
from sweep.tracking.trial_runs import describing, opening_curves, run_name

if TYPE_CHECKING:
    from sweep.tracking.store import Store

# The UI cuts long numbers short, which would hide an exponent.
_ROUNDED = {"orthogonality_error", "condition_number", "update_us", "svd_median_us", "svd_p99_us"}
_NAME = "mlflow.runName"
_OUR_TAGS = {
    "kind", "config", "problem", "description", "verdict", "trials", "format", "token",
    "diverged_reason", "diverged_step", "title", _NAME,
}  # fmt: skip
_AT_ONCE = 500

Curves = dict[str, Curve]  # by metric


def publish(store: Store, ledger: Ledger, findings: Findings, stale: Collection[str]) -> None:
    """Bring the sweep's configurations' runs up to date with all of their stored seeds."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for (key, _), entry in ledger.results.items():
        if entry.outcome != "failed" and key not in stale:
            entries[key].append(entry)
    configs = {key: own[0].trial.config for key, own in entries.items() if _seeds(own)}
    swept = varying(config.settings for config in configs.values())
    earlier: dict[str, list[Run]] = defaultdict(list)
    for run in store.runs("config"):
        earlier[key := run.tags.get("config", "")].append(run)
        if key in stale and run.tags.get("verdict") != "stale":
            # Out of its problem's view, where it would be ranked among current ones.
            store.amend(run, {"verdict": "stale", "problem": f"stale-{run.tags.get('problem')}"})

    wanted, select = configs.keys() & findings.scope.configs, findings.scope.select
    problems = {configs[key].problem_id for key in wanted}
    contents: dict[str, str] = {}  # of those to be written
    outdated: list[Run] = []
    for key, config in configs.items():
        # Another sweep's run in the same list needs a new name if this one brought a new axis.
        if key in wanted or (earlier[key] and config.problem_id in problems):
            content = digest(sorted(entry.run_id for entry in entries[key]), select)
            title = run_name(config, swept)
            good = [r for r in earlier[key] if _stands(r, title, content * (key in wanted))]
            outdated += [run for run in earlier[key] if run not in good[:1]]
            contents |= {} if good else {key: content}

    changed = iter(contents)
    while keys := list(itertools.islice(changed, _AT_ONCE)):
        records = _records(store, {key: _seeds(entries[key]) for key in keys}, swept, select)
        for key, record in records.items():
            record.tags |= {"trials": contents[key], "title": record.name}
            _inherit(record, earlier[key])
        _write(store, [(record, entries[key]) for key, record in records.items()])
    store.discard([run.id for run in outdated])


def _seeds(entries: list[Entry]) -> list[Entry]:
    """Fresh seeds check an answer, and are no part of a mean."""
    return [entry for entry in entries if entry.trial.kind == "trial"]


def _stands(run: Run, title: str, content: str) -> bool:
    """With no `content`, any will do."""
    return (
        run.status in ("FINISHED", "FAILED")
        and run.tags.get("verdict") != "stale"
        and run.tags.get("title") == title
        and content in ("", run.tags.get("trials"))
    )


def _inherit(record: Record, earlier: list[Run]) -> None:
    """Take over the tags, the note and the name that a user gave."""
    for run in earlier:
        # A record leaves out an empty tag, which the UI allows.
        record.tags |= {k: v or " " for k, v in run.tags.items() if k not in _OUR_TAGS}
        if "title" in run.tags and run.tags.get(_NAME, run.tags["title"]) != run.tags["title"]:
            record.name = run.tags[_NAME]


def _write(store: Store, drafts: list[tuple[Record, list[Entry]]]) -> None:
    """A note links to its own run, whose id is the token unless a server chooses one."""
    assert store.experiment
    experiment = store.experiment.id

    def note(record: Record, entries: list[Entry], run_id: str) -> dict[str, str]:
        curves = [name for name, curve in record.metrics.items() if len(curve) > 1]
        users = config_notes.users_part(record.tags.get(NOTE, ""))
        return {NOTE: config_notes.note(experiment, run_id, entries, curves, users)}

    for record, entries in drafts:
        record.tags |= note(record, entries, record.token)
    runs = store.write([record for record, _ in drafts])
    for (record, entries), run in zip(drafts, runs, strict=True):
        if run.id != record.token:
            store.amend(run, note(record, entries, run.id))


def _records(
    store: Store, trials: dict[str, list[Entry]], swept: list[str], select: str
) -> dict[str, Record]:
    table = trial_table(entry for entries in trials.values() for entry in entries)
    configs, measured = summarise(table), measured_columns(table)
    healthy = table[table.config.isin(configs.index[configs.diverged == 0])]
    names = ["value_error", *[select] * METRICS[select].curve, "orthogonality_error"]
    names += [name for name in measured if name not in METRICS]  # a learner's own diagnostics
    curves = _mean_curves(store, healthy, list(dict.fromkeys(names)))
    rows = configs.to_dict("index")
    return {
        k: _record(rows[k], entries, measured, curves[k], swept) for k, entries in trials.items()
    }


def _mean_curves(store: Store, trials: pd.DataFrame, names: list[str]) -> dict[str, Curves]:
    """For each configuration. An error also has the two edges of its band."""
    curves: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    points = read_curves(store, trials, names)
    for name in names:
        means = mean_curves(points, name)
        edges = {"low": f"{name}_low", "high": f"{name}_high"} if name in ERRORS else {}
        for column, metric in {"mean": name, **edges}.items():
            known = means[["config", "step", column]].dropna()
            for key, step, value in zip(*(known[x].tolist() for x in known), strict=True):
                curves[key][metric].append((step, value))
    return curves


def _record(
    row: Any, trials: list[Entry], measured: list[str], curves: Curves, swept: list[str]
) -> Record:
    config, lost = trials[0].trial.config, [e for e in trials if e.outcome == "diverged"]
    record = describing(config, "config", swept)
    record.params["seeds"] = str(len(trials))
    record.tags["verdict"] = f"{len(lost)}/{len(trials)} diverged" if lost else "ok"
    bounds = [f"{error}_{side}" for error in ERRORS for side in ("low", "high")]
    values = {name: row[name] for name in [*measured, *bounds] if pd.notna(row.get(name))}
    values["diverged_share"] = len(lost) / len(trials)
    last = config.most_steps
    if lost:  # its ceiling sorts it last; in any other error that would only flatten the charts
        first = min(lost, key=lambda entry: entry.finals["diverged_step"])
        values["value_error"] = first.finals["value_error"]
        last = int(first.finals["diverged_step"])
        record.tags |= {"diverged_step": str(last), "diverged_reason": first.reason}
        record.status = "FAILED"  # the list has no other red mark
    metrics = {name: [(last, float(v))] for name, v in values.items()} | curves
    for name in _ROUNDED & metrics.keys():
        metrics[name] = [(at, float(f"{value:.4g}")) for at, value in metrics[name]]
    record.metrics = opening_curves(curves) | metrics | record.metrics
    return record
